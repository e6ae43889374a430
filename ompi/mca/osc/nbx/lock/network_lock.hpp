// SPDX-License-Identifier: BSD-3-Clause
// The window lock by UCX's atomics, which needs nothing of the target's CPU where a network card executes
// them. Those are not atomic against a CPU's, so every rank of such a window takes the lock this way, local
// peers and the target too. test/model/network_lock.pml is a model of it.
#pragma once

#include "ompi/mca/osc/nbx/lock/remote_words.hpp"
#include "ompi/mca/osc/nbx/lock/window_lock.hpp"

namespace nbx::osc {

// In the target's control block. All start as zero, and change only by fetch-and-add.
struct NetworkLockWords {
    // From the lowest bit up: the number of lock_all readers, the flag that a writer waits for them, and the
    // counts of exclusive and of shared requests.
    std::uint64_t requests;
    // The counts of exclusive and of shared releases, in the same bits.
    std::uint64_t releases;
    // The lock_all readers that had to wait, in two counts for even and odd phases; above those, the phase.
    std::uint64_t phases;
};

// It follows TicketLock's rules: shared and exclusive requests are served in order, and a lock_all reader
// bypasses a waiting writer after a delay that grows by phases. A free lock takes one round trip, since
// taking the ticket and reading the releases need no order. Releases only grow, so an early read can only
// make us wait.
class NetworkLock final : public WindowLock {
public:
    // `offset` is that of the NetworkLockWords.
    NetworkLock(RemoteWords &words, Address offset) noexcept
        : WindowLock{Enforcer::origin}, words_{words}, offset_{offset}
    {
    }

private:
    // What the operations under way are for.
    enum class Step : std::uint8_t {
        take_ticket,
        await_releases,
        await_readers, // a writer has set the flag
        clear_flag,
        await_delay, // a lock_all reader is not counted
        await_flag,  // a lock_all reader is counted
    };

    bool start_request(LockType type) noexcept override;
    bool poll_request() noexcept override;
    void release() noexcept override;

    // Each acts on what the last operations have fetched, and returns whether the lock is held.
    bool advance() noexcept;
    bool advance_writer() noexcept;
    bool advance_lock_all() noexcept;
    void start_phase_if_due() noexcept;
    void read_all() noexcept;
    bool is_oldest() const noexcept { return seen_.releases == ticket_ || finished_up_to_ == ticket_; }
    bool has_writers_before() const noexcept;

    RemoteWords &words_;
    Address offset_;
    LockType type_ = LockType::shared;
    Step step_ = Step::take_ticket;
    bool has_news_ = false;     // operations were issued whose results we have not acted on
    bool has_waited_ = false;   // a lock_all reader is counted in `phases`
    bool is_odd_phase_ = false; // in which it is counted
    unsigned phases_started_ = 0;
    RmaEndpoint::Mark mark_;
    NetworkLockWords seen_{};
    std::uint64_t ticket_ = 0;
    // All requests before this one have finished, though our own last release may still be on its way.
    std::optional<std::uint64_t> finished_up_to_;
    Backoff::Clock::time_point finished_at_;
    Backoff backoff_;
};

} // namespace nbx::osc
