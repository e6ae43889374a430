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

int first_error(int one, int other) noexcept
{
    return one != MPI_SUCCESS ? one : other;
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
    case NBX_CALL_FLUSH: return flush(recording, call, call.rank, Where::at_target);
    case NBX_CALL_FLUSH_LOCAL: return flush(recording, call, call.rank, Where::locally);
    case NBX_CALL_FLUSH_ALL: return flush(recording, call, all_ranks, Where::at_target);
    case NBX_CALL_FLUSH_LOCAL_ALL: return flush(recording, call, all_ranks, Where::locally);
    case NBX_CALL_SYNC: return sync(recording, call);
    default: return free(recording, call);
    }
}

Scope CheckedWindow::scope_of(int rank) const noexcept
{
    return rank == all_ranks ? Scope::of(key_) : Scope::of(key_, rank);
}

// Returns whether there were any.
bool CheckedWindow::complete_writes(Recording &recording, const Scope &scope)
{
    const auto first = unflushed_.lower_bound(std::get<1>(scope.first));
    const auto last = unflushed_.upper_bound(std::get<1>(scope.last));
    const bool has_any = first != last;
    for (auto target = first; target != last; ++target) {
        recording.journal().add({.kind = EventKind::done, .key = target->second});
    }
    unflushed_.erase(first, last);
    return has_any;
}

template <typename Perform>
CheckedWindow::Completed CheckedWindow::complete(Recording &recording, int rank, Where where, Perform perform)
{
    const Scope scope = scope_of(rank);
    recording.begin_completion(scope);
    const int error = recording.unlocked(perform);
    const bool has_fetched = error == MPI_SUCCESS && recording.end_completion(scope);
    const bool has_written = where == Where::at_target && complete_writes(recording, scope);
    return {error, has_fetched || has_written};
}

// A flush shows that a lock has been granted. Returns false if it can show nothing new.
bool CheckedWindow::learn_grants(Recording &recording, int rank, bool has_completed)
{
    if (!flushed_.insert(rank).second && !has_completed) {
        return false;
    }
    if (rank != all_ranks) {
        acquire_lock(recording, rank);
        return true;
    }
    for (const auto &[locked, held] : locks_) {
        acquire_lock(recording, locked);
    }
    return true;
}

int CheckedWindow::flush(Recording &recording, const nbx_sync_call_t &call, int rank, Where where)
{
    const auto [error, is_news] = complete(recording, rank, where, [&] { return call.perform(&call); });
    if (where == Where::at_target ? learn_grants(recording, rank, is_news) : is_news) {
        recording.journal().settle();
    }
    return error;
}

// A call that ends an active-target epoch must release before the real call, which may not return for long.
// So we first complete its operations at their targets ourselves, as no MPI call can in such an epoch.
int CheckedWindow::complete_early(Recording &recording, const nbx_sync_call_t &call)
{
    const char *name = call_names.at(call.call);
    const auto land = [&] {
        const Call inside{window_, name};
        return complete_operations(window_.context(), Where::at_target);
    };
    return complete(recording, all_ranks, Where::at_target, [&] { return guarded(rank_, name, land); }).error;
}

// For the calls in which all ranks wait for each other. A rank is at most one of them ahead of another, so
// two objects are enough.
int CheckedWindow::meet(Recording &recording, const nbx_sync_call_t &call)
{
    const Key object = key_of(Object::fence, key_, fences_ % 2);
    recording.scan();
    recording.journal().release(object);
    recording.journal().settle();
    const int error = perform(recording, call);
    if (error == MPI_SUCCESS) {
        recording.journal().acquire(object);
        recording.journal().settle();
        ++fences_;
    }
    return error;
}

int CheckedWindow::fence(Recording &recording, const nbx_sync_call_t &call)
{
    const int early_error = complete_early(recording, call);
    const int error = meet(recording, call);
    if (error == MPI_SUCCESS) {
        is_in_fence_ = (call.assertions & MPI_MODE_NOSUCCEED) == 0 && locks_.empty() && !started_;
    }
    return first_error(early_error, error);
}

// Open MPI frees leftover windows when the other ranks may be gone, so this waits for no operation itself.
int CheckedWindow::free(Recording &recording, const nbx_sync_call_t &call)
{
    const Scope scope = scope_of(all_ranks);
    recording.begin_completion(scope);
    complete_writes(recording, scope);
    const int error = meet(recording, call);
    if (error == MPI_SUCCESS) {
        recording.end_completion(scope);
        for (const auto &[rank, held] : locks_) {
            recording.note_own_lock(held.lock, rank == rank_ || rank == all_ranks ? -1 : 0);
        }
        recording.memory().remove(key_);
        recording.journal().add({.kind = EventKind::forget_window, .key = key_});
    }
    return error;
}

// A lock or a start completes a fence epoch that no fence has closed.
int CheckedWindow::begin_access_epoch(Recording &recording, const nbx_sync_call_t &call)
{
    const int error =
        is_in_fence_ ? flush(recording, call, all_ranks, Where::at_target) : perform(recording, call);
    is_in_fence_ = is_in_fence_ && error != MPI_SUCCESS;
    flushed_.clear();
    return error;
}

// Its origins wait for these signals at the detector, so they can come after the real call.
int CheckedWindow::post(Recording &recording, const nbx_sync_call_t &call)
{
    recording.scan();
    const int error = perform(recording, call);
    if (error == MPI_SUCCESS) {
        posted_.emplace(call.ranks, call.ranks + call.count);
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
    const int early_error = complete_early(recording, call);
    recording.scan();
    for (const auto &[target, has_posted] : targets) {
        recording.journal().add(
            {.kind = EventKind::signal, .peer = job_rank(target), .key = key_of(Object::complete, key_)});
    }
    recording.journal().settle();
    return first_error(early_error, perform(recording, call));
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
    recording.journal().settle();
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
    // Only such a lock is sure to be granted by now. The acquires after it wait for the next call, so that
    // they take in what the program polls until then.
    if (is_own || is_shared_) {
        recording.journal().settle();
    }
    if (rank == rank_) {
        recording.journal().acquire(key_of(Object::writes, job_rank(rank_)));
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
    nbx_sync_call_t as_flush = call;
    as_flush.call = rank == all_ranks ? NBX_CALL_FLUSH_ALL : NBX_CALL_FLUSH;
    const int flush_error =
        complete(recording, rank, Where::at_target, [&] { return call.perform(&as_flush); }).error;
    acquire_lock(recording, rank);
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
    if (is_shared_) {
        recording.journal().release(key_of(Object::shared_window, key_));
    }
    recording.journal().settle();
    const int error = perform(recording, call);
    recording.end_completion(scope_of(rank)); // if the flush has failed
    return first_error(flush_error, error);
}

int CheckedWindow::sync(Recording &recording, const nbx_sync_call_t &call) const
{
    recording.scan();
    if (is_shared_) {
        recording.journal().release(key_of(Object::shared_window, key_));
    }
    recording.journal().add({EventKind::poll});
    recording.journal().settle();
    return perform(recording, call);
}

} // namespace nbx::osc::check
