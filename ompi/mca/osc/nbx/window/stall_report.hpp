// SPDX-License-Identifier: BSD-3-Clause
// Telling a stalled origin who holds our window lock, and who is queued for it.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

void send_lockers(Window &window, Target &asker);
void learn_lockers(Target &target, Bytes list);

} // namespace nbx::osc
