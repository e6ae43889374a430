// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/start/comm.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// One line for a person: the routes that this rank will pick to each rank of a new window.
std::string describe_routes(const Window &window, const Comm &comm, bool shortcuts);

} // namespace nbx::osc
