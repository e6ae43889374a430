// SPDX-License-Identifier: BSD-3-Clause
// Waiting for operations to complete. These need the worker lock.
#pragma once

#include "ompi/mca/osc/nbx/proto/origin_state.hpp"

namespace nbx::osc {

enum class Where : std::uint8_t { locally, at_target };

Status complete_operations(OriginState &outgoing, Where where);
// Visits only the targets that have had operations since they were last found idle.
Status complete_operations(ProtoContext &context, Where where);

// For a message that must not overtake the puts before it.
Status complete_rma(OriginState &outgoing);

} // namespace nbx::osc
