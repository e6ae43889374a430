// SPDX-License-Identifier: BSD-3-Clause
// Waiting for operations to complete. These need the ownership.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

enum class Where : std::uint8_t { locally, at_target };

Status complete_operations(Window &window, Target &target, Where where);
// Visits only the targets that have had operations since they were last found idle.
Status complete_operations(Window &window, Where where);

// For a message that must not overtake the puts before it.
Status complete_rma(Window &window, Target &target);

} // namespace nbx::osc
