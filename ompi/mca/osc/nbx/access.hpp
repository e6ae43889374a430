// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Any communication call: checks it, picks its route and starts it. A call that fails a check changes
// nothing. Takes the ownership where it needs it.
Status access(Window &window, const nbx_access_t &call);

} // namespace nbx::osc
