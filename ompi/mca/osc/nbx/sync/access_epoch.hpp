// SPDX-License-Identifier: BSD-3-Clause
// Whether the open epochs allow a call. These need the worker lock.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Opens the access epoch to one target. It waits for the lock or post, unless the target can hold our batches
// back until then.
Status open_epoch_to(Window &window, Target &target);

// Whether an operation may go to the target although no epoch is open to it. A load or store needs none.
bool tolerates_stray_access(Window &window, const Target &target) noexcept;

// Comes before a call that opens an access epoch. A lenient window ends a fence's epoch that the program has
// left open.
Status check_no_open_access(Window &window);

// The error for a call that the open access epoch forbids.
Status access_is_open(const Epochs &epochs);

} // namespace nbx::osc
