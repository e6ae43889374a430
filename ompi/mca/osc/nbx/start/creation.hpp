// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/start/comm.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

#include <variant>

namespace nbx::osc {

// Collective, among ranks that have agreed. Open MPI has no fallback from here, so it fails on all ranks
// or on none.
std::variant<std::unique_ptr<Window>, Complaint> create_window(Comm &comm, const nbx_creation_t &call,
                                                               const nbx_parameters_t &parameters,
                                                               Runtime &runtime, Engine &engine);

} // namespace nbx::osc
