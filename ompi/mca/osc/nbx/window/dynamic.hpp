// SPDX-License-Identifier: BSD-3-Clause
// Dynamic windows: an origin asks once about each region that it meets, and is told when that goes.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// These two take the worker lock.
Status attach(Window &window, const void *base, std::size_t size);
// Returns once every origin has forgotten the region, so that no stale key can reach the memory.
Status detach(Window &window, const void *base);

void answer_lookup(Window &window, Target &origin, Address address);
void learn_region(const Window &window, Target &owner, const Span &region, Bytes answer);

// Makes sure that `bytes` of the layout lie in attached memory, and that we know those regions.
Status check_attached(Window &window, Target &target, const Span &span, Cursor layout, std::uint64_t bytes);

} // namespace nbx::osc
