// SPDX-License-Identifier: BSD-3-Clause
// Cleans MCA parameters before Open MPI reads them, since it refuses "True" and ignores a misspelt name.
#pragma once

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/config/parameter_table.h"
#include "opal/mca/common/nbx/report/reason.hpp"

namespace nbx {

// mpirun passes parameters on in the environment. This replaces each value there with one that Open MPI
// accepts, or unsets it if it is not understood. Returns the first mistake.
std::optional<Reason> tidy_parameters(const nbx_parameter_table_t &table, Overrides &environment);

// Cleans the parameters and registers them with Open MPI. Returns the first mistake.
std::optional<Reason> register_parameters(const nbx_parameter_table_t &table) noexcept;

} // namespace nbx
