// SPDX-License-Identifier: BSD-3-Clause
// A checked window's synchronisation calls.
#include "ompi/mca/osc/nbx/check/race/checked_window.hpp"

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc::check {
namespace {

int perform(Recording &recording, const nbx_sync_call_t &call)
{
    return recording.unlocked([&] { return call.perform(&call); });
}

} // namespace

int CheckedWindow::dispatch(Recording &recording, const nbx_sync_call_t &call)
{
    switch (call.call) {
    case NBX_CALL_FENCE: return fence(recording, call);
    case NBX_CALL_POST: return post(recording, call);
    case NBX_CALL_START: return start(recording, call);
    case NBX_CALL_COMPLETE: return end_start(recording, call);
    case NBX_CALL_WAIT:
    case NBX_CALL_TEST: return wait(recording, call);
    case NBX_CALL_LOCK: return lock(recording, call, call.rank);
    case NBX_CALL_LOCK_ALL: return lock(recording, call, all_ranks);
    case NBX_CALL_UNLOCK: return unlock(recording, call, call.rank);
    case NBX_CALL_UNLOCK_ALL: return unlock(recording, call, all_ranks);
    case NBX_CALL_FLUSH: return complete(recording, Scope::of(key_, call.rank), Where::at_target, call);
    case NBX_CALL_FLUSH_LOCAL: return complete(recording, Scope::of(key_, call.rank), Where::locally, call);
    case NBX_CALL_FLUSH_ALL: return complete(recording, Scope::of(key_), Where::at_target, call);
    case NBX_CALL_FLUSH_LOCAL_ALL: return complete(recording, Scope::of(key_), Where::locally, call);
    case NBX_CALL_SYNC: return sync(recording, call);
    default: return free(recording, call);
    }
}

void CheckedWindow::begin_completion(Recording &recording, const Scope &scope, Where where)
{
    recording.begin_completion(scope);
    if (where == Where::at_target) {
        const auto first = unflushed_.lower_bound(std::get<1>(scope.first));
        const auto last = unflushed_.upper_bound(std::get<1>(scope.last));
        for (auto target = first; target != last; ++target) {
            recording.journal().add({.kind = EventKind::done, .key = target->second});
        }
        unflushed_.erase(first, last);
    }
}

// A flush also shows that a lock has been granted.
int CheckedWindow::complete(Recording &recording, const Scope &scope, Where where,
                            const nbx_sync_call_t &call)
{
    const std::size_t unflushed = unflushed_.size();
    begin_completion(recording, scope, where);
    if (unflushed_.size() != unflushed && is_flush(call.call)) {
        recording.journal().send(); // a store to a flag may follow, which we do not see in time
    }
    const int error = perform(recording, call);
    if (error == MPI_SUCCESS) {
        recording.end_completion(scope);
    }
    if (call.call == NBX_CALL_FLUSH) {
        acquire_lock(recording, call.rank);
    } else if (call.call == NBX_CALL_FLUSH_ALL) {
        for (const auto &[rank, held] : locks_) {
            acquire_lock(recording, rank);
        }
    }
    return error;
}

// A rank is at most one fence ahead of another, so two objects are enough.
int CheckedWindow::fence(Recording &recording, const nbx_sync_call_t &call)
{
    const Key object = key_of(Object::fence, key_, fences_ % 2);
    begin_completion(recording, Scope::of(key_), Where::at_target);
    recording.scan();
    recording.journal().release(object);
    recording.journal().settle();
    const int error = perform(recording, call);
    if (error == MPI_SUCCESS) {
        recording.end_completion(Scope::of(key_));
        recording.journal().acquire(object);
        ++fences_;
        is_in_fence_ = (call.assertions & MPI_MODE_NOSUCCEED) == 0 && locks_.empty() && !started_;
    }
    return error;
}

int CheckedWindow::free(Recording &recording, const nbx_sync_call_t &call)
{
    const int error = fence(recording, call);
    if (error == MPI_SUCCESS) {
        for (const auto &[rank, held] : locks_) {
            recording.note_own_lock(held.lock, rank == rank_ || rank == all_ranks ? -1 : 0);
        }
        recording.note_exposure(posted_ ? -1 : 0);
        recording.memory().remove(key_);
        recording.journal().add({.kind = EventKind::forget_window, .key = key_});
    }
    return error;
}

// A lock or a start completes a fence epoch that no fence has closed.
int CheckedWindow::begin_access_epoch(Recording &recording, const nbx_sync_call_t &call)
{
    const int error = is_in_fence_ ? complete(recording, Scope::of(key_), Where::at_target, call)
                                   : perform(recording, call);
    is_in_fence_ = is_in_fence_ && error != MPI_SUCCESS;
    return error;
}

// Its origins wait for these signals at the detector, so they can come after the real call.
int CheckedWindow::post(Recording &recording, const nbx_sync_call_t &call)
{
    recording.scan();
    const int error = perform(recording, call);
    if (error == MPI_SUCCESS) {
        posted_.emplace(call.ranks, call.ranks + call.count);
        recording.note_exposure(1);
        for (const int origin : *posted_) {
            recording.journal().add(
                {.kind = EventKind::signal, .peer = job_rank(origin), .key = key_of(Object::post, key_)});
        }
        recording.journal().settle();
    }
    return error;
}

int CheckedWindow::start(Recording &recording, const nbx_sync_call_t &call)
{
    const int error = begin_access_epoch(recording, call);
    if (error == MPI_SUCCESS) {
        started_.emplace();
        for (const int target : std::span{call.ranks, call.count}) {
            started_->emplace(target, false);
        }
    }
    return error;
}

// nbx lets an origin run ahead of the post, but an access needs the post's order when it is checked.
void CheckedWindow::await_post(Recording &recording, int target)
{
    const auto is_awaited = [&] { return started_ && started_->contains(target) && !started_->at(target); };
    while (is_awaited()) {
        recording.journal().add(
            {.kind = EventKind::take_signal, .peer = job_rank(target), .key = key_of(Object::post, key_)});
        if (recording.journal().ask()) {
            started_->at(target) = true;
            return;
        }
        recording.unlocked([] {
            nbx_progress_all();
            return usleep(100);
        });
    }
}

int CheckedWindow::end_start(Recording &recording, const nbx_sync_call_t &call)
{
    if (!started_) {
        return perform(recording, call);
    }
    const std::map<int, bool> targets = *started_;
    for (const auto &[target, has_posted] : targets) {
        await_post(recording, target);
    }
    started_.reset();
    begin_completion(recording, Scope::of(key_), Where::at_target);
    recording.scan();
    for (const auto &[target, has_posted] : targets) {
        recording.journal().add(
            {.kind = EventKind::signal, .peer = job_rank(target), .key = key_of(Object::complete, key_)});
    }
    recording.journal().settle();
    const int error = perform(recording, call);
    if (error == MPI_SUCCESS) {
        recording.end_completion(Scope::of(key_));
    }
    return error;
}

int CheckedWindow::wait(Recording &recording, const nbx_sync_call_t &call)
{
    if (call.call == NBX_CALL_WAIT) {
        recording.scan();
    }
    const int error = perform(recording, call);
    if (error != MPI_SUCCESS || !posted_ || (call.call == NBX_CALL_TEST && *call.flag == 0)) {
        return error;
    }
    if (call.call == NBX_CALL_TEST) {
        recording.scan();
    }
    for (const int origin : *posted_) {
        recording.journal().add({.kind = EventKind::take_signal,
                                 .peer = job_rank(origin),
                                 .key = key_of(Object::complete, key_)});
    }
    posted_.reset();
    recording.note_exposure(-1);
    return error;
}

std::optional<CheckedWindow::HeldLock> CheckedWindow::lock_on(int rank) const noexcept
{
    const auto found = locks_.find(locks_.contains(all_ranks) ? all_ranks : rank);
    return found != locks_.end() ? std::optional{found->second} : std::nullopt;
}

// The objects of the unlocks that our lock on this rank has waited for.
std::vector<Key> CheckedWindow::grants_of(int rank) const
{
    const auto held = lock_on(rank);
    if (!held || !held->is_taken) {
        return {};
    }
    if (locks_.contains(all_ranks)) {
        return {key_of(Object::any_exclusive_lock, key_)};
    }
    if (held->lock == Lock::shared) {
        return {key_of(Object::exclusive_lock, key_, rank)};
    }
    return {key_of(Object::exclusive_lock, key_, rank), key_of(Object::shared_lock, key_, rank),
            key_of(Object::lock_all, key_)};
}

void CheckedWindow::acquire_lock(Recording &recording, int rank) const
{
    for (const Key grant : grants_of(rank)) {
        recording.journal().acquire(grant);
    }
}

int CheckedWindow::lock(Recording &recording, const nbx_sync_call_t &call, int rank)
{
    const bool is_own = rank == rank_ || rank == all_ranks;
    if (is_own) {
        recording.scan();
    }
    const int error = begin_access_epoch(recording, call);
    if (error != MPI_SUCCESS) {
        return error;
    }
    const HeldLock held{rank != all_ranks && call.lock_type == MPI_LOCK_EXCLUSIVE ? Lock::exclusive
                                                                                  : Lock::shared,
                        (call.assertions & MPI_MODE_NOCHECK) == 0};
    locks_[rank] = held;
    acquire_lock(recording, rank);
    if (is_own) {
        recording.note_own_lock(held.lock, 1);
    }
    if (rank == rank_) {
        recording.journal().acquire(key_of(Object::writes, job_rank(rank_))); // it may poll under this lock
    }
    if (is_shared_) {
        recording.journal().acquire(key_of(Object::shared_window, key_));
    }
    return error;
}

// The flush makes sure that we have the lock, and all of its order, before we pass that on.
int CheckedWindow::unlock(Recording &recording, const nbx_sync_call_t &call, int rank)
{
    if (!locks_.contains(rank)) {
        return perform(recording, call);
    }
    const Scope scope = rank == all_ranks ? Scope::of(key_) : Scope::of(key_, rank);
    nbx_sync_call_t flush = call;
    flush.call = rank == all_ranks ? NBX_CALL_FLUSH_ALL : NBX_CALL_FLUSH;
    begin_completion(recording, scope, Where::at_target); // first, which saves the flush a message
    const int flush_error = complete(recording, scope, Where::at_target, flush);
    recording.scan();
    const HeldLock held = locks_.extract(rank).mapped();
    if (held.is_taken && held.lock == Lock::exclusive) {
        recording.journal().release(key_of(Object::exclusive_lock, key_, rank));
        recording.journal().release(key_of(Object::any_exclusive_lock, key_));
    } else if (held.is_taken) {
        recording.journal().release(rank == all_ranks ? key_of(Object::lock_all, key_)
                                                      : key_of(Object::shared_lock, key_, rank));
    }
    if (rank == rank_ || rank == all_ranks) {
        recording.note_own_lock(held.lock, -1);
    }
    if (rank == rank_ || rank == all_ranks || is_shared_) {
        publish_stores(recording);
    }
    recording.journal().settle();
    const int error = perform(recording, call);
    recording.end_completion(scope);
    return flush_error != MPI_SUCCESS ? flush_error : error;
}

// A store may be a flag that others poll: with an atomic operation, or in a shared window with loads.
void CheckedWindow::publish_stores(Recording &recording) const
{
    recording.journal().release(key_of(Object::own_stores, job_rank(rank_)));
    if (is_shared_) {
        recording.journal().release(key_of(Object::shared_window, key_));
    }
}

int CheckedWindow::sync(Recording &recording, const nbx_sync_call_t &call)
{
    recording.scan();
    publish_stores(recording);
    recording.journal().settle();
    const int error = perform(recording, call);
    recording.journal().add({EventKind::poll});
    if (is_shared_) {
        recording.journal().acquire(key_of(Object::shared_window, key_));
    }
    return error;
}

} // namespace nbx::osc::check
