// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/driver/results.hpp"

namespace nbx::bench {

std::string as_text(const Results &results);
std::string as_json(const Results &results);

} // namespace nbx::bench
