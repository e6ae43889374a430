// SPDX-License-Identifier: BSD-3-Clause
// MCA parameters as people type them. Open MPI refuses "True" and ignores a misspelt name.
#pragma once

#include "opal/mca/common/nbx/environment.hpp"
#include "opal/mca/common/nbx/glue/parameters.h"
#include "opal/mca/common/nbx/reason.hpp"

namespace nbx {

// Puts the clean forms in the environment, which is how mpirun passes parameters on, and hides those that
// have none. Returns the first mistake.
std::optional<Reason> tidy_parameters(const nbx_parameter_table_t &table, Overrides &environment);

// Registers them in their clean forms, and returns the first mistake.
std::optional<Reason> register_parameters(const nbx_parameter_table_t &table) noexcept;

} // namespace nbx
