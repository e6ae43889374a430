// SPDX-License-Identifier: BSD-3-Clause
// The words through which ranks synchronise on one rank's part of a window. They lie in shared memory, so a
// local peer uses them directly, and the owner does the same on behalf of everyone else. All start as zero.
#pragma once

#include "ompi/mca/osc/nbx/lock/accumulate_lock.hpp"
#include "ompi/mca/osc/nbx/lock/network_lock.hpp"
#include "ompi/mca/osc/nbx/lock/shm_lock.hpp"
#include "ompi/mca/osc/nbx/lock/striped_lock.hpp"
#include "opal/mca/common/nbx/shm/split_copy.hpp"
#include "opal/mca/common/nbx/util/spin.hpp"

#include <array>
#include <cstdint>
#include <span>

namespace nbx::osc {

// One local peer's part of our block. Our posts and its completes alternate, which is fastest on one cache
// line.
struct alignas(64) LocalPeerWords {
    LockNote lock_note;
    std::atomic<std::uint64_t> posts;
    std::atomic<std::uint64_t> completes;
    std::atomic<bool> reads_posts; // it has mapped the block
};

struct ControlBlock {
    static constexpr std::size_t max_rounds = 32;

    // The block is followed by the words of each local peer.
    static constexpr std::size_t size_with(std::size_t local_ranks) noexcept
    {
        return sizeof(ControlBlock) + local_ranks * sizeof(LocalPeerWords);
    }
    std::span<LocalPeerWords> local_peer_words(std::size_t local_ranks) noexcept
    {
        return {reinterpret_cast<LocalPeerWords *>(this + 1), local_ranks};
    }

    alignas(false_sharing_range) SplitCopy own_copy;
    alignas(false_sharing_range) TicketLock window_lock;
    NetworkLockWords network_lock; // in place of window_lock, if the window has network atomics
    alignas(false_sharing_range) StripedLock stripes;
    alignas(false_sharing_range) AccumulateLock accumulate_lock; // in place of stripes, with network atomics
    // For each round of the barrier, the last barrier in which our partner has reached it.
    alignas(false_sharing_range) std::array<std::atomic<std::uint32_t>, max_rounds> arrivals;
};

} // namespace nbx::osc
