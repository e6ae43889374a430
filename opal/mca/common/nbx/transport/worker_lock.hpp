// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <atomic>
#include <cassert>

namespace nbx {

// Guards a worker and its clients' state. One of the program's threads holds it, or the progress thread.
//
// While the program makes one MPI call at a time, the lock is biased: the program takes it with a plain store
// and load, as in Dekker's algorithm. The progress thread supplies the fence for both with membarrier.
class WorkerLock {
public:
    WorkerLock() noexcept;

    // From now on several of the program's threads may compete.
    void expect_threads() noexcept { biased_.store(false, std::memory_order_relaxed); }
    bool biased() const noexcept { return biased_.load(std::memory_order_relaxed); }

    // For assertions: whether some thread holds the lock.
    bool is_locked() const noexcept
    {
        return program_inside_.load(std::memory_order_relaxed) || is_held_by_progress_thread();
    }

    // For the program's threads. Not recursive.
    bool try_lock() noexcept
    {
        if (biased()) [[likely]] {
            assert(!program_inside_.load(std::memory_order_relaxed));
            program_inside_.store(true, std::memory_order_relaxed);
            std::atomic_signal_fence(std::memory_order_seq_cst);
        } else if (program_inside_.load(std::memory_order_relaxed) || program_inside_.exchange(true)) {
            return false;
        }
        if (progress_thread_inside_.load()) [[unlikely]] {
            program_is_waiting_.store(true, std::memory_order_relaxed);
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
    void unlock() noexcept
    {
        assert(program_inside_.load(std::memory_order_relaxed));
        program_inside_.store(false, std::memory_order_release);
    }

    // The progress thread never waits for the lock: a program that holds it makes progress by itself.
    bool try_lock_for_progress_thread() noexcept;
    bool is_held_by_progress_thread() const noexcept
    {
        return progress_thread_inside_.load(std::memory_order_relaxed);
    }
    bool is_wanted_by_program() const noexcept { return program_is_waiting_.load(std::memory_order_relaxed); }
    void unlock_for_progress_thread() noexcept
    {
        progress_thread_inside_.store(false, std::memory_order_release);
    }

private:
    void wait_and_lock() noexcept;

    std::atomic<bool> biased_;
    std::atomic<bool> program_inside_{false};
    std::atomic<bool> progress_thread_inside_{false};
    std::atomic<bool> program_is_waiting_{false};
};

} // namespace nbx
