// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <span>
#include <string>

namespace nbx::bench {

// The life of a rank: starts MPI with the arguments that protocol.hpp describes, and answers requests.
void serve(std::span<const std::string> arguments);

} // namespace nbx::bench
