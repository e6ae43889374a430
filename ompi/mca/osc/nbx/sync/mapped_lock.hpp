// SPDX-License-Identifier: BSD-3-Clause
// The fast paths of MPI_Win_lock and MPI_Win_unlock, for a mapped target. They need the worker lock, and
// leave all else, errors included, to passive_target.cpp.
#pragma once

#include "ompi/mca/osc/nbx/lock/shm_lock.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

[[gnu::always_inline]] inline ShmLock &shm_lock_of(Target &target) noexcept
{
    return static_cast<ShmLock &>(*target.epoch.lock);
}

// Returns the target if it has taken a ticket. The epoch is open to it if the lock was free.
[[gnu::always_inline]] inline Target *try_request_mapped(Window &window, int rank, LockType type) noexcept
{
    Epochs &epochs = window.epochs();

    Target *target = window.known_target(rank);
    if (target == nullptr || !target->info.is_mapped() || Epochs::is_member(*target) ||
        !epochs.has_room_for_member() ||
        (epochs.access() != Access::none && epochs.access() != Access::locks) ||
        LockOrder::process_may_have_any() || window.engine().deferred_unlock().is_pending() ||
        window.hints().is_set(Hint::no_locks) || !shm_lock_of(*target).is_worth_a_ticket(type)) [[unlikely]] {
        return nullptr;
    }
    target->info.am.trace("requests the lock, ", type == LockType::exclusive ? "exclusive" : "shared");
    epochs.join_in_room(*target);
    epochs.begin(Access::locks);
    if (shm_lock_of(*target).take_ticket(type)) [[likely]] {
        epochs.mark_open(*target);
    }
    return target;
}

[[gnu::always_inline]] inline bool try_unlock_mapped(Window &window, int rank) noexcept
{
    Epochs &epochs = window.epochs();
    Target *target = epochs.open_target(rank);
    if (target == nullptr || !target->info.is_mapped() || epochs.access() != Access::locks ||
        !target->epoch.lock->is_requested()) [[unlikely]] {
        return false;
    }
    target->info.am.trace("unlocks");
    shm_lock_of(*target).release_ticket();
    epochs.leave(*target);
    if (epochs.members().empty()) {
        epochs.begin(Access::none);
    }
    return true;
}

} // namespace nbx::osc
