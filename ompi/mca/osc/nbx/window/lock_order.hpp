// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <atomic>
#include <optional>
#include <thread>
#include <vector>

namespace nbx::osc {

struct Target;
class Window;

// A lock that is requested by message is granted whenever its batch gets there, and MPI_Win_lock_all locks
// most ranks only on first use. But programs avoid deadlock by locking in a fixed order, also across windows.
// So before a thread requests a lock, it waits until its previous one has been granted. This class remembers
// each thread's previous lock. All calls but the first two need the worker lock.
class LockOrder {
public:
    struct Lock {
        Window *window;
        Target *target; // null for MPI_Win_lock_all
        std::thread::id thread = std::this_thread::get_id();
    };

    static bool process_may_have_any() noexcept
    {
        return orders_with_any.load(std::memory_order_relaxed) != 0;
    }
    bool may_have_any() const noexcept { return has_any_.load(std::memory_order_relaxed); }

    void add_for_this_thread(const Lock &lock)
    {
        locks_.push_back(lock);
        note_has_any(true);
    }

    std::optional<Lock> take_for_this_thread() noexcept
    {
        for (const Lock lock : locks_) {
            if (lock.thread == std::this_thread::get_id()) {
                forget_if([&](const Lock &one) { return one.thread == lock.thread; });
                return lock;
            }
        }
        return std::nullopt;
    }

    void forget(const Target &target) noexcept
    {
        forget_if([&](const Lock &lock) { return lock.target == &target; });
    }
    void forget(const Window &window) noexcept
    {
        forget_if([&](const Lock &lock) { return lock.window == &window; });
    }

private:
    template <typename Predicate>
    void forget_if(Predicate predicate) noexcept
    {
        std::erase_if(locks_, predicate);
        note_has_any(!locks_.empty());
    }

    void note_has_any(bool has_any) noexcept
    {
        if (has_any != may_have_any()) {
            has_any_.store(has_any, std::memory_order_relaxed);
            orders_with_any.fetch_add(has_any ? 1 : -1, std::memory_order_relaxed);
        }
    }

    static inline std::atomic<int> orders_with_any{0};

    std::atomic<bool> has_any_{false};
    std::vector<Lock> locks_;
};

} // namespace nbx::osc
