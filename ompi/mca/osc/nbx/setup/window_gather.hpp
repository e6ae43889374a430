// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/comm.hpp"
#include "ompi/mca/osc/nbx/window/window_table.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

namespace nbx::osc {

// Collective. Fills in the rows of a table that has its local ranks. `keys` has `entry.key_size` bytes.
void gather_rows(Comm &comm, Runtime &runtime, const WindowEntry &entry, Bytes keys, WindowTable &table);

} // namespace nbx::osc
