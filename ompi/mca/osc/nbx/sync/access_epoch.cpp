// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/access_epoch.hpp"

#include "ompi/mca/osc/nbx/proto/flush.hpp"

namespace nbx::osc {
namespace {

// A fence and lock_all take in any rank; the other epochs have named their members.
Status enlist(Epochs &epochs, Target &target)
{
    switch (epochs.access()) {
    case Access::none:
        return failure(MPI_ERR_RMA_SYNC, "no access epoch is open to rank ", target.info.rank,
                       "; call MPI_Win_lock, MPI_Win_lock_all, MPI_Win_fence or MPI_Win_start first");
    case Access::start:
        return failure(MPI_ERR_RMA_SYNC, "rank ", target.info.rank,
                       " is not in the group given to MPI_Win_start");
    case Access::locks: return failure(MPI_ERR_RMA_SYNC, "rank ", target.info.rank, " is not locked");
    case Access::fence:
    case Access::lock_all: break;
    }
    epochs.join(target);
    if (epochs.access() == Access::lock_all && epochs.lock_all_checks) {
        target.epoch.lock->request(LockType::lock_all);
    }
    return {};
}

// The target holds a batch back until it has posted, so we need not wait. We run at most one epoch ahead of
// it, which bounds what it has to hold.
Status leave_post_to_target(Window &window, Target &target)
{
    const auto is_close = [&] { return target.epoch.posts_received() + 1 >= target.epoch.posts.expected; };
    Status status = is_close() ? Status{} : target.outgoing.wait(is_close);
    window.engine().watch(target.outgoing);
    target.outgoing.outbox.add_flags(wire::after_post);
    return status;
}

} // namespace

Status open_epoch_to(Window &window, Target &target)
{
    Epochs &epochs = window.epochs();
    Status status = Epochs::is_member(target) ? Status{} : enlist(epochs, target);
    if (!status.ok()) {
        return status;
    }
    if (target.epoch.lock->is_enforced_by(WindowLock::Enforcer::origin) || target.info.is_loadable ||
        target.info.is_mapped()) {
        status = target.outgoing.wait_for_grant();
    } else if (target.epoch.owes_post() && epochs.access() == Access::start) {
        status = leave_post_to_target(window, target);
    }
    // Another thread may have ended the epoch during the wait.
    if (status.ok() && Epochs::is_member(target)) {
        epochs.mark_open(target);
    }
    return status;
}

bool tolerates_stray_access(Window &window, const Target &target) noexcept
{
    const Access access = window.epochs().access();
    const bool is_stray = access != Access::fence && access != Access::lock_all && !Epochs::is_member(target);
    return is_stray && target.info.is_mapped() && window.maps_purely() && window.is_all_shared_memory() &&
           window.is_lenient();
}

Status check_no_open_access(Window &window)
{
    Epochs &epochs = window.epochs();
    if (!epochs.has_open_access()) {
        return {};
    }
    if (epochs.access() != Access::fence || !window.is_lenient()) {
        return access_is_open(epochs);
    }
    Status status = complete_operations(window.context(), Where::at_target);
    // Another thread may have ended it during the wait, and opened its own.
    if (epochs.access() == Access::fence) {
        epochs.end();
    }
    return status;
}

Status access_is_open(const Epochs &epochs)
{
    switch (epochs.access()) {
    case Access::locks:
        return failure(MPI_ERR_RMA_SYNC, "rank ", epochs.members().front()->info.rank,
                       " is still locked; call MPI_Win_unlock first");
    case Access::lock_all:
        return failure(MPI_ERR_RMA_SYNC, "all ranks are still locked; call MPI_Win_unlock_all first");
    case Access::start:
        return failure(MPI_ERR_RMA_SYNC,
                       "the epoch of MPI_Win_start is still open; call MPI_Win_complete first");
    default:
        return failure(MPI_ERR_RMA_SYNC, "operations on rank ", epochs.members().front()->info.rank,
                       " have followed a fence; call MPI_Win_fence first");
    }
}

} // namespace nbx::osc
