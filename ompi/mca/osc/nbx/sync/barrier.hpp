// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// A barrier over the window's ranks that needs no communicator. It needs the ownership.
Status barrier(Window &window, bool has_arrived = false);

// The ranks to which this one announces its arrival.
std::vector<int> barrier_partners(const Window &window);

// Where all that is unfinished is a batch for the rank that the barrier tells first, that batch can tell it,
// and save a trip. Returns whether it will. The batch must be answered before barrier() goes on.
bool arrive_with_last_batch(Window &window) noexcept;

} // namespace nbx::osc
