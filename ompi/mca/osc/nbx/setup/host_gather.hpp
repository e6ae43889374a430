// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/comm.hpp"
#include "opal/mca/common/nbx/shm/host_table.hpp"

namespace nbx::osc {

// Collective. Returns a table whose row for each rank starts with that rank's bytes, and ends with the
// FileAddress of the table that the rank keeps, if any.
//
// `keeper` is the rank whose table we hope to read: ourselves or a lower rank. If it has none, or we cannot
// map it, we get a private copy. Rank 0 may change the rows with `arrange` before any other rank sees them.
HostTable gather_once_a_host(Comm &comm, int keeper, Bytes mine, void (*arrange)(HostTable &) = nullptr);

} // namespace nbx::osc
