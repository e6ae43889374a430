// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/lock/window_lock.hpp"
#include "ompi/mca/osc/nbx/memory/control_block.hpp"

#include <memory>

namespace nbx::osc {

// How many signals of one kind we expect from a rank, and how many have come.
struct SignalCount {
    std::uint64_t expected = 0;
    std::uint64_t received = 0;
};

// Our epochs with one rank of a window: the lock and the posts that an operation may have to wait for. sync/
// requests and releases the lock, whoever waits for the grant polls it, and Engine counts the posts. All need
// the worker lock.
struct EpochState {
    static constexpr std::size_t not_a_member = SIZE_MAX;

    // Moves a lock request on, and says whether the lock or post that the access epoch needs has come. Until
    // then we may send only batches, which the target holds back.
    bool poll_grant() noexcept // NOLINT(readability-make-member-function-const): it may take the lock
    {
        return lock->poll() && (lock->is_enforced_by(WindowLock::Enforcer::origin) || !owes_post());
    }
    std::uint64_t posts_received() const noexcept
    {
        return posts.received +
               (our_words_there != nullptr ? our_words_there->posts.load(std::memory_order_acquire) : 0);
    }
    bool owes_post() const noexcept
    {
        return posts.received < posts.expected && posts_received() < posts.expected;
    }

    std::unique_ptr<WindowLock> lock;
    std::size_t member_index = not_a_member; // among the targets of the open access epoch
    SignalCount posts;
    // Between local peers, posts and completes are stores to these words instead of messages.
    LocalPeerWords *our_words_there = nullptr;
    LocalPeerWords *its_words_here = nullptr;
};

} // namespace nbx::osc
