// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/driver/results.hpp"

namespace nbx::bench {

// Does all that the options ask for. It is a misuse if the launcher cannot start two ranks even without nbx,
// or if the site leaves us no choice of components.
std::variant<Results, Misuse> run_session(const Options &options);

} // namespace nbx::bench
