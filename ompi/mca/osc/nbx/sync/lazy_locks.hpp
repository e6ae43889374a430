// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <atomic>
#include <thread>
#include <vector>

namespace nbx::osc {

struct Target;

// A lock asked for by message is granted whenever its batch gets there. Programs avoid deadlock by locking in
// a fixed order, also across windows, so a thread's next lock has to wait for its last. These are the last
// ones. All but may_have_any() need the ownership.
class LazyLocks {
public:
    bool may_have_any() const noexcept { return has_any_.load(std::memory_order_relaxed); }

    void add_for_this_thread(Target &target)
    {
        locks_.push_back({std::this_thread::get_id(), &target});
        has_any_.store(true, std::memory_order_relaxed);
    }

    Target *take_for_this_thread() noexcept
    {
        for (const auto &[thread, target] : locks_) {
            if (thread == std::this_thread::get_id()) {
                Target *const found = target;
                forget(*found);
                return found;
            }
        }
        return nullptr;
    }

    void forget(const Target &target) noexcept
    {
        std::erase_if(locks_, [&](const Lock &lock) { return lock.target == &target; });
        has_any_.store(!locks_.empty(), std::memory_order_relaxed);
    }

private:
    struct Lock {
        std::thread::id thread;
        Target *target;
    };

    std::atomic<bool> has_any_{false};
    std::vector<Lock> locks_;
};

} // namespace nbx::osc
