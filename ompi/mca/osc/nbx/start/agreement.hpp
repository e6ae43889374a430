// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/start/comm.hpp"
#include "opal/mca/common/nbx/runtime.hpp"

namespace nbx::osc {

struct Verdict {
    std::optional<Complaint> complaint;
    int priority = 0;
    const Priority *own = nullptr; // this rank's, which may be higher
    bool someone_has_notice = false;
    std::optional<Complaint> unshared{}; // ranks of one host that cannot share memory
};

// Collective. Open MPI lets each rank choose a component alone, so the ranks settle on one verdict here:
// the lowest priority among them, or what keeps any of them from serving. Strangers are introduced on the
// way. Among ranks that have met, this is one allreduce.
Verdict agree(Comm &comm, Result<std::shared_ptr<Runtime>> &runtime, bool needs_one_host, bool has_notice);

// The priority that the ranks have agreed on before. It is kept with the communicator, so all of them find it
// or none does, even while other threads make windows.
std::optional<int> earlier_priority(const Comm &comm, bool needs_one_host) noexcept;

// The priority of a verdict without a complaint, and what it rests on.
std::string describe(const Verdict &verdict);

} // namespace nbx::osc
