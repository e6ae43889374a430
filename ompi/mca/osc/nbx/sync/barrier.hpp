// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// A barrier over the window's ranks that needs no communicator. It needs the worker lock. `has_arrived` is
// what arrive_with_last_batch returned.
Status barrier(Window &window, bool has_arrived = false);

// If our only unfinished work is a batch for the rank that the barrier signals first, that batch can be the
// signal, which saves a trip. Returns whether it will be. The caller then waits for its ack before barrier().
bool arrive_with_last_batch(Window &window) noexcept;

} // namespace nbx::osc
