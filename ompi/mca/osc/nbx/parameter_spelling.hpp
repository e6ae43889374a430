// SPDX-License-Identifier: BSD-3-Clause
// osc/nbx's MCA parameters as people type them. Open MPI refuses "True" and ignores a misspelt name.
#pragma once

#include "ompi/mca/osc/nbx/glue/start_up.h"
#include "opal/mca/common/nbx/environment.hpp"
#include "opal/mca/common/nbx/reason.hpp"

#include <span>

namespace nbx::osc {

// Puts the clean forms in the environment, which is how mpirun passes parameters on, and hides those that
// have none. Returns the first mistake.
std::optional<Reason> tidy_parameters(std::span<const nbx_parameter_t> known, Overrides &environment);

} // namespace nbx::osc
