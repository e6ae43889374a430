// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/lock/striped_lock.hpp"
#include "ompi/mca/osc/nbx/memory/control_block.hpp"
#include "ompi/mca/osc/nbx/memory/exposed_memory.hpp"
#include "ompi/mca/osc/nbx/wire/format.hpp"

namespace nbx::osc {

// Executes the records of a batch on our memory, and adds what they fetch to `ack`. It stops at the
// first record that is malformed or outside the window, before that touches memory, and returns false.
// `stripes` is null if the caller holds the accumulate lock.
bool execute(Bytes records, ExposedMemory &memory, StripedLock::Guard *stripes, Message &ack);

} // namespace nbx::osc
