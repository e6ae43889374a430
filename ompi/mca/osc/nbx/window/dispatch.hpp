// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/route/wire.hpp"

namespace nbx::osc {

class Window;

// Acts on a message for this window, and ignores one that makes no sense. May run on the helper thread.
void dispatch(Window &window, const wire::Header &header, Bytes body);

} // namespace nbx::osc
