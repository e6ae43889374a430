// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// A barrier over the window's ranks that needs no communicator. It needs the ownership.
Status barrier(Window &window);

} // namespace nbx::osc
