// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/comm.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

namespace nbx::osc {

using Started = Result<std::shared_ptr<Runtime>>;

struct Selection {
    std::optional<ErrorReport> report;
    int priority = 0;
    const Priority *own = nullptr; // this rank's, which may be higher; null without UCX
    bool someone_has_notice = false;
    std::optional<ErrorReport> unshared{}; // ranks of one host that cannot share memory
};

// What a rank brings to the selection.
struct SelectionRequest {
    bool needs_one_host = false;
    bool has_notice = false;
    bool wants_host_tables = false; // if any rank does, all use them
};

// Collective. Open MPI lets each rank choose a component alone, so the ranks agree on one result here: the
// lowest priority among them, or what keeps any of them from serving. Ranks that do not know each other yet
// exchange their peer addresses. If all do know each other, this is one allreduce.
Selection agree(Comm &comm, Started &runtime, const SelectionRequest &request);

// Collective, for ranks of one host that would rather not start UCX. Only rank 0 brings `with_ucx`, and the
// priority comes from there, or from a rank whose `set_priority` is not negative. Nothing if any rank needs
// UCX or has found a fault: then all go on to agree(), which says why. Some may be in there already.
std::optional<Selection> agree_without_ucx(Comm &comm, Started &shm_only, Started *with_ucx, int set_priority,
                                           const SelectionRequest &request);

// The priority that the ranks have agreed on before. It is kept with the communicator, so all of them find it
// or none does, even while other threads make windows.
std::optional<int> earlier_priority(const Comm &comm, bool needs_one_host) noexcept;

// The priority of a selection without an error, and what it rests on.
std::string describe(const Selection &selection);

} // namespace nbx::osc
