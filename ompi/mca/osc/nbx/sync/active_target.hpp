// SPDX-License-Identifier: BSD-3-Clause
// Fence, and post, start, complete and wait. These need the worker lock.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

Status fence(Window &window, bool starts_epoch);
Status post(Window &window, std::span<const int> origins, bool check);
Status start(Window &window, std::span<const int> targets, bool check);
Status complete(Window &window);
Status wait(Window &window);
Status test(Window &window, bool &ended);

} // namespace nbx::osc
