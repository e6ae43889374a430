// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/route/wire.hpp"
#include "ompi/mca/osc/nbx/sync/control_block.hpp"
#include "ompi/mca/osc/nbx/window/exposed_memory.hpp"

namespace nbx::osc {

// Carries out the records of a batch on our memory, and adds what they fetch to `reply`. It stops at the
// first record that is malformed or outside the window, before that touches memory, and returns false.
bool execute(Bytes records, ExposedMemory &memory, SpinLock &accumulate_lock, Message &reply);

} // namespace nbx::osc
