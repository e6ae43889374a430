// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/start/comm.hpp"
#include "opal/mca/common/nbx/runtime.hpp"

#include <variant>

namespace nbx::osc {

using Verdict = std::variant<Priority, Complaint>;

// Collective. Open MPI lets each rank choose a component alone, so the ranks settle on one verdict here:
// the lowest priority among them, or what keeps any of them from serving. Strangers are introduced on the
// way. Among ranks that have met, this is one allreduce.
Verdict agree(Comm &comm, Result<std::shared_ptr<Runtime>> &runtime, bool needs_one_host, int own_priority);

} // namespace nbx::osc
