// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/passive_target.hpp"

#include "ompi/mca/osc/nbx/sync/access_epoch.hpp"
#include "ompi/mca/osc/nbx/sync/deferred_unlock.hpp"

namespace nbx::osc {
namespace {

using Enforcer = WindowLock::Enforcer;

// The hint saves nbx nothing, so locks work all the same. With MPI_MODE_NOCHECK none is even taken.
Status check_no_locks_hint(Window &window, bool check)
{
    return check && window.hints().is_set(Hint::no_locks) && !window.is_lenient()
               ? failure(MPI_ERR_RMA_SYNC, "the window has no_locks set to true")
               : Status{};
}

Status no_such_rank(const Window &window, int rank)
{
    return failure(MPI_ERR_RANK, "there is no rank ", rank, " among the window's ", window.size());
}

// An unlock by message is a flag on the last batch, and must not overtake an RMA put.
Status start_release(Window &window, Target &target)
{
    WindowLock &lock = *target.epoch.lock;
    if (!lock.is_requested()) {
        return {};
    }
    Status status;
    if (lock.is_enforced_by(Enforcer::target)) {
        window.engine().lock_order().forget(target);
        status = complete_rma(target.outgoing);
        target.outgoing.note_unflushed();
    } else {
        status = target.outgoing.wait_for_grant(); // another thread may still be taking it
    }
    lock.start_release();
    return status;
}

[[gnu::always_inline]] inline void finish_release(Target &target) noexcept
{
    if (target.epoch.lock->is_requested()) {
        target.info.am.trace("unlocks");
        target.epoch.lock->finish_release();
    } else {
        std::atomic_thread_fence(std::memory_order_seq_cst);
    }
}

// If all batches have been acked, the lock has been granted too. Then the unlock need only be sent, not
// acked.
Status complete_and_release(Window &window, Target &target)
{
    const bool is_only_unlock =
        target.epoch.lock->is_enforced_by(Enforcer::target) && target.outgoing.outbox.is_idle();
    Status status = start_release(window, target);
    if (!is_only_unlock) {
        return first_failure(std::move(status), complete_operations(target.outgoing, Where::at_target));
    }
    target.outgoing.outbox.send();
    return first_failure(std::move(status), target.outgoing.wait_until_sent());
}

// Takes the locks that MPI_Win_lock_all has left for first use. Those that go by message are all requested
// before any is waited for. Another thread may end the epoch during a wait.
Status lock_remaining_ranks(Window &window)
{
    const auto goes_on = [&](const Status &status, int rank) {
        return status.ok() && rank < window.size() && window.epochs().access() == Access::lock_all &&
               !window.epochs().is_releasing;
    };
    Status status;
    for (int rank = 0; goes_on(status, rank); ++rank) {
        Target &target = window.contact(rank);
        status = open_epoch_to(window, target);
        target.outgoing.outbox.send();
    }
    for (int rank = 0; goes_on(status, rank); ++rank) {
        status = window.contact(rank).outgoing.wait_for_grant();
    }
    return status;
}

} // namespace

Status keep_lock_order(const char *call)
{
    for (Engine *engine : Engine::running()) {
        if (engine->lock_order().may_have_any()) [[unlikely]] {
            const std::lock_guard locked{engine->worker()};
            engine->enter(call);
            if (const auto last = engine->lock_order().take_for_this_thread()) {
                return last->target != nullptr ? last->target->outgoing.wait_for_grant()
                                               : lock_remaining_ranks(*last->window);
            }
        }
    }
    return {};
}

Status lock(Window &window, int rank, LockType type, bool check)
{
    Epochs &epochs = window.epochs();
    if (!window.has_rank(rank)) {
        return no_such_rank(window, rank);
    }
    if (Status status = check_no_locks_hint(window, check); !status.ok()) {
        return status;
    }
    if (epochs.access() != Access::locks && epochs.has_open_access()) [[unlikely]] {
        if (Status status = check_no_open_access(window); !status.ok()) {
            return status;
        }
    }
    Target &target = window.contact(rank);
    if (Epochs::is_member(target)) {
        return failure(MPI_ERR_RMA_SYNC, "rank ", rank, " is locked already");
    }
    epochs.join(target);
    epochs.begin(Access::locks);
    WindowLock &lock = *target.epoch.lock;
    if (check) {
        target.info.am.trace("requests the lock, ", type == LockType::exclusive ? "exclusive" : "shared");
        if (window.engine().deferred_unlock().is_pending()) [[unlikely]] {
            target.outgoing.outbox.follow_unlock(type == LockType::exclusive);
        }
        lock.request(type);
    }
    if (lock.is_enforced_by(Enforcer::origin) && lock.poll()) [[likely]] {
        epochs.mark_open(target);
        return {};
    }
    if (lock.is_enforced_by(Enforcer::target)) {
        target.outgoing.note_unflushed();
        window.engine().lock_order().add_for_this_thread({&window, &target});
    }
    return open_epoch_to(window, target);
}

Status unlock(Window &window, int rank)
{
    Epochs &epochs = window.epochs();
    if (!window.has_rank(rank)) {
        return no_such_rank(window, rank);
    }
    Target *target = epochs.access() == Access::locks ? epochs.open_target(rank) : nullptr;
    if (target == nullptr) {
        return failure(MPI_ERR_RMA_SYNC, "rank ", rank, " is not locked by MPI_Win_lock");
    }
    Status status;
    if (!target->info.is_mapped() || !window.maps_purely()) {
        status = try_defer_unlock(window, *target) ? Status{} : complete_and_release(window, *target);
    }
    finish_release(*target);
    epochs.leave(*target);
    if (epochs.members().empty()) {
        epochs.end();
    }
    return window.has_network_atomics() && status.ok() ? target->outgoing.wait_until_sent()
                                                       : std::move(status);
}

Status lock_all(Window &window, bool check)
{
    Epochs &epochs = window.epochs();
    if (Status status = check_no_locks_hint(window, check); !status.ok()) {
        return status;
    }
    if (Status status = check_no_open_access(window); !status.ok()) {
        return status;
    }
    epochs.begin(Access::lock_all);
    epochs.lock_all_checks = check;
    if (!check) {
        return {};
    }
    // The program may load and store at these ranks without calling us, so they are locked now. The others
    // are locked on first use.
    for (const int rank : window.loadable_ranks()) {
        if (Status status = open_epoch_to(window, window.contact(rank)); !status.ok()) {
            return status;
        }
    }
    // In a large window, reaching every rank would cost far more than the epoch itself.
    if (std::ssize(window.loadable_ranks()) != window.size() &&
        std::cmp_less_equal(window.remote_rank_count(), window.engine().parameters().lock_order_ranks)) {
        window.engine().lock_order().add_for_this_thread({&window, nullptr});
    }
    return {};
}

Status release_all_locks(Window &window)
{
    Epochs &epochs = window.epochs();
    epochs.is_releasing = true;
    window.engine().lock_order().forget(window);
    for (Target *target : epochs.members()) {
        target->outgoing.rma.start_flush(); // all at once, before start_release waits for each
    }
    Status status;
    for (Target *target : epochs.members()) {
        status = first_failure(std::move(status), start_release(window, *target));
    }
    status = first_failure(std::move(status), complete_operations(window.context(), Where::at_target));
    for (Target *target : epochs.members()) {
        finish_release(*target);
    }
    for (Target *target : epochs.members()) {
        if (window.has_network_atomics() && status.ok()) {
            status = target->outgoing.wait_until_sent();
        }
    }
    epochs.end();
    return status;
}

Status unlock_all(Window &window)
{
    if (window.epochs().access() != Access::lock_all) {
        return failure(MPI_ERR_RMA_SYNC, "the window is not locked by MPI_Win_lock_all");
    }
    return release_all_locks(window);
}

Status flush(Window &window, int rank, Where where)
{
    if (!window.has_rank(rank)) {
        return rank == MPI_PROC_NULL ? Status{} : no_such_rank(window, rank);
    }
    const Epochs &epochs = window.epochs();
    Target *target = epochs.open_target(rank);
    if (epochs.access() != Access::lock_all && (epochs.access() != Access::locks || target == nullptr)) {
        if (!window.is_lenient()) {
            return failure(MPI_ERR_RMA_SYNC, "rank ", rank, " is not locked");
        }
        std::atomic_thread_fence(std::memory_order_seq_cst); // for stores to mapped memory
    }
    return target == nullptr ? Status{} : complete_operations(target->outgoing, where);
}

Status flush_all(Window &window, Where where)
{
    if (!window.epochs().is_passive() && !window.is_lenient()) {
        return failure(MPI_ERR_RMA_SYNC, "no rank is locked");
    }
    return complete_operations(window.context(), where);
}

} // namespace nbx::osc
