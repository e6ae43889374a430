// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/memory/control_block.hpp"
#include "ompi/mca/osc/nbx/memory/exposed_memory.hpp"
#include "ompi/mca/osc/nbx/wire/format.hpp"

#include <mutex>

namespace nbx::osc {

// Executes the records of a batch on our memory, and adds what they fetch to `ack`. It stops at the
// first record that is malformed or outside the window, before that touches memory, and returns false. Unless
// the caller has, the first record that needs the accumulate lock takes it.
bool execute(Bytes records, ExposedMemory &memory, std::unique_lock<AccumulateLock> atomicity, Message &ack);

} // namespace nbx::osc
