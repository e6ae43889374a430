// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <atomic>

namespace nbx {

// Says who may use a worker and everything that hangs on it: one of the program's threads, or the helper.
//
// While the program makes one MPI call at a time, it takes ownership with a plain store and load. That is
// half of Dekker's protocol; the helper supplies the missing fence for both with membarrier.
class Ownership {
public:
    Ownership() noexcept;

    // From now on several of the program's threads may compete.
    void expect_threads() noexcept { biased_.store(false, std::memory_order_relaxed); }
    bool biased() const noexcept { return biased_.load(std::memory_order_relaxed); }

    // For the program's threads. Not recursive.
    bool try_lock() noexcept
    {
        if (biased()) [[likely]] {
            program_inside_.store(true, std::memory_order_relaxed);
            std::atomic_signal_fence(std::memory_order_seq_cst);
        } else if (program_inside_.load(std::memory_order_relaxed) || program_inside_.exchange(true)) {
            return false;
        }
        if (helper_inside_.load()) [[unlikely]] {
            program_knocks_.store(true, std::memory_order_relaxed);
            unlock();
            return false;
        }
        return true;
    }
    void lock() noexcept
    {
        if (!try_lock()) [[unlikely]] {
            wait_and_lock();
        }
    }
    void unlock() noexcept { program_inside_.store(false, std::memory_order_release); }

    // For the helper. It never waits: a program that is inside makes progress by itself.
    bool try_borrow() noexcept;
    bool is_borrowed() const noexcept { return helper_inside_.load(std::memory_order_relaxed); }
    bool wanted_back() const noexcept { return program_knocks_.load(std::memory_order_relaxed); }
    void give_back() noexcept { helper_inside_.store(false, std::memory_order_release); }

private:
    void wait_and_lock() noexcept;

    std::atomic<bool> biased_;
    std::atomic<bool> program_inside_{false};
    std::atomic<bool> helper_inside_{false};
    std::atomic<bool> program_knocks_{false};
};

} // namespace nbx
