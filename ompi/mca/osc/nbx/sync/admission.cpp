// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/admission.hpp"

#include "ompi/mca/osc/nbx/sync/flush.hpp"

namespace nbx::osc {
namespace {

// A fence and lock_all take in any rank; the other epochs have named their members.
Status enlist(Epochs &epochs, Target &target)
{
    switch (epochs.access()) {
    case Access::none:
        return failure(MPI_ERR_RMA_SYNC, "no access epoch is open to rank ", target.rank,
                       "; call MPI_Win_lock, MPI_Win_lock_all, MPI_Win_fence or MPI_Win_start first");
    case Access::start:
        return failure(MPI_ERR_RMA_SYNC, "rank ", target.rank, " is not in the group given to MPI_Win_start");
    case Access::locks: return failure(MPI_ERR_RMA_SYNC, "rank ", target.rank, " is not locked");
    case Access::fence:
    case Access::lock_all: break;
    }
    epochs.join(target);
    if (epochs.access() == Access::lock_all && epochs.lock_all_checks) {
        target.claim_lock(LockType::guest);
    }
    return {};
}

// A batch can wait for the post at the target. We run at most one epoch ahead, which bounds what waits there.
Status leave_post_to_target(Window &window, Target &target)
{
    const auto is_close = [&] { return target.posts_received() + 1 >= target.posts.expected; };
    Status status = is_close() ? Status{} : window.wait_on(target, is_close);
    window.engine().watch(target);
    target.outbox.add_flags(wire::after_post);
    return status;
}

} // namespace

Status wait_for_grant(Window &window, Target &target)
{
    if (target.is_granted()) {
        return {};
    }
    window.counters().add(Counter::lock_waits, target.claim.kind == Claim::Kind::none ? 0 : 1);
    if (target.claim.batch > target.outbox.sent()) {
        target.outbox.ship();
    }
    return window.wait_on(target, [&] { return target.is_granted(); });
}

Status admit(Window &window, Target &target)
{
    Epochs &epochs = window.epochs();
    Status status = Epochs::is_member(target) ? Status{} : enlist(epochs, target);
    if (!status.ok()) {
        return status;
    }
    if (target.claim.kind == Claim::Kind::direct || target.is_loadable) {
        status = wait_for_grant(window, target);
    } else if (target.owes_post() && epochs.access() == Access::start) {
        status = leave_post_to_target(window, target);
    }
    if (status.ok()) {
        epochs.admit(target);
    }
    return status;
}

bool tolerates_stray_access(Window &window, const Target &target) noexcept
{
    const Access access = window.epochs().access();
    const bool is_stray = access != Access::fence && access != Access::lock_all && !Epochs::is_member(target);
    return is_stray && target.is_mapped && window.maps_purely() && window.is_all_shared_memory() &&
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
    Status status = complete_operations(window, Where::at_target);
    epochs.end();
    return status;
}

Status access_is_open(const Epochs &epochs)
{
    switch (epochs.access()) {
    case Access::locks:
        return failure(MPI_ERR_RMA_SYNC, "rank ", epochs.members().front()->rank,
                       " is still locked; call MPI_Win_unlock first");
    case Access::lock_all:
        return failure(MPI_ERR_RMA_SYNC, "all ranks are still locked; call MPI_Win_unlock_all first");
    case Access::start:
        return failure(MPI_ERR_RMA_SYNC,
                       "the epoch of MPI_Win_start is still open; call MPI_Win_complete first");
    default:
        return failure(MPI_ERR_RMA_SYNC, "operations on rank ", epochs.members().front()->rank,
                       " have followed a fence; call MPI_Win_fence first");
    }
}

} // namespace nbx::osc
