// SPDX-License-Identifier: BSD-3-Clause
// Whether the open epochs allow a call. These need the ownership.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Lets operations at the target, once a post or a lock allows that.
Status admit(Window &window, Target &target);

// Waits for the lock or post itself, which admission leaves to the target where it can.
Status wait_for_grant(Window &window, Target &target);

// The error for a call that the open access epoch forbids.
Status access_is_open(const Epochs &epochs);

} // namespace nbx::osc
