// SPDX-License-Identifier: BSD-3-Clause
// The words through which ranks synchronise on one rank's part of a window. They lie in shared memory, so a
// neighbour uses them directly, and the owner does the same on behalf of everyone else. All start as zero.
#pragma once

#include "ompi/mca/osc/nbx/sync/window_lock.hpp"
#include "opal/mca/common/nbx/spin.hpp"
#include "opal/mca/common/nbx/split_copy.hpp"

#include <array>
#include <cstdint>
#include <span>

namespace nbx::osc {

// Makes accumulates atomic. Its holder only computes, and never waits.
class SpinLock {
public:
    void lock() noexcept
    {
        if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
            wait_and_lock();
        }
    }
    void unlock() noexcept { held_.store(false, std::memory_order_release); }

private:
    [[gnu::noinline]] void wait_and_lock() noexcept
    {
        spin_until([this] {
            return !held_.load(std::memory_order_relaxed) && !held_.exchange(true, std::memory_order_acquire);
        });
    }

    std::atomic<bool> held_;
};

struct ControlBlock {
    static constexpr std::size_t most_rounds = 32;

    // The block is followed by a note for each neighbour.
    static constexpr std::size_t size_with(std::size_t notes) noexcept
    {
        return sizeof(ControlBlock) + notes * sizeof(LockNote);
    }
    std::span<LockNote> lock_notes(std::size_t count) noexcept
    {
        return {reinterpret_cast<LockNote *>(this + 1), count};
    }

    alignas(false_sharing_range) SplitCopy own_copy;
    alignas(false_sharing_range) WindowLock window_lock;
    alignas(false_sharing_range) SpinLock accumulate_lock;
    // For each round of the barrier, the last barrier in which our partner has reached it.
    alignas(false_sharing_range) std::array<std::atomic<std::uint32_t>, most_rounds> arrivals;
};

} // namespace nbx::osc
