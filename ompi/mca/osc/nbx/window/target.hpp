// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/route/inbox.hpp"
#include "ompi/mca/osc/nbx/route/outbox.hpp"
#include "ompi/mca/osc/nbx/route/rma_route.hpp"
#include "ompi/mca/osc/nbx/stall/stall.hpp"
#include "ompi/mca/osc/nbx/window/alarm.hpp"
#include "ompi/mca/osc/nbx/window/card.hpp"
#include "ompi/mca/osc/nbx/window/remote_regions.hpp"

namespace nbx::osc {

// How we have asked for a target's window lock.
struct Claim {
    enum class Kind : std::uint8_t { none, direct, by_message };

    Kind kind = Kind::none;
    WindowLock::Ticket ticket; // for a claim by message, only its type
    std::uint64_t batch = 0;   // the one that asks
};

// Signals that we have sent or expect, and those that have come.
struct Exchange {
    std::uint64_t expected = 0;
    std::uint64_t received = 0;
};

// Another rank of a window, or we ourselves, from first contact on. What is above the line is fixed for a
// mapped target, and needs no ownership; all else needs the worker's.
struct Target {
    // The moment up to which a flush waits.
    struct Mark {
        RmaRoute::Mark rma;
        std::uint64_t batch = 0;
    };
    static constexpr std::size_t not_listed = SIZE_MAX;

    Target(Window &window, int rank, const Link &link) noexcept;

    // The offset of a block in the region in use, if it lies there and is not empty.
    bool locate(std::ptrdiff_t displacement, std::size_t bytes, Address &offset) const noexcept
    {
        std::int64_t scaled = 0;
        const bool overflows = __builtin_mul_overflow(displacement, disp_unit, &scaled);
        offset = static_cast<Address>(scaled);
        return !overflows && region_in_use.contains(offset, bytes);
    }
    void use_region(const Span &region) noexcept;
    void forget_region(Address start);

    void claim_lock(LockType type) noexcept
    {
        if (control == nullptr) {
            claim_lock_by_message(type);
            return;
        }
        claim = {Claim::Kind::direct, control->window_lock.request(type), 0};
        try_direct_claim();
    }
    bool try_direct_claim() noexcept
    {
        control->window_lock.try_acquire(claim.ticket);
        lock_note->write(link.own_rank(), claim.ticket);
        return claim.ticket.is_held;
    }
    void claim_lock_by_message(LockType type) noexcept;
    void release_direct_claim() noexcept // NOLINT(readability-make-member-function-const)
    {
        lock_note->erase();
        control->window_lock.release(claim.ticket);
    }
    // Whether the lock or post that the epoch needs has come. Until then only batches may go, which wait
    // there.
    bool is_granted() noexcept
    {
        return claim.kind == Claim::Kind::direct ? claim.ticket.is_held || try_direct_claim()
                                                 : outbox.answered() >= claim.batch && !owes_post();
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
    // Whether we have posted to it, and it has not completed.
    bool owes_complete() const noexcept
    {
        return inbox.exposures() >
               inbox.completes() + (its_words_here != nullptr
                                        ? its_words_here->completes.load(std::memory_order_acquire)
                                        : 0);
    }
    bool owes_request() const noexcept { return outbox.has_request() || rma.has_request(); }
    // Changes whenever the target has done something for us.
    std::uint64_t heartbeat() const noexcept;

    Mark mark_local();
    Mark start_flush();
    bool has_reached(const Mark &mark) noexcept
    {
        return outbox.answered() >= mark.batch && rma.has_reached(mark.rma);
    }
    bool is_idle() const noexcept { return outbox.is_idle() && rma.is_idle(); }

    // Background work, for as long as needs_watching(). Returns whether anything moved.
    bool advance();
    void ring_if_overdue(Clock::time_point now);
    bool needs_watching() const noexcept;

    // Lets go of everything that belongs to the worker.
    void abandon() noexcept;

    Span region_in_use;
    std::int64_t disp_unit;
    Address mapped_base = 0;
    ControlBlock *control = nullptr; // if we can use it directly
    LockNote *lock_note = nullptr;   // ours, in that block
    // For posts and completes without a message.
    NeighbourWords *our_words_there = nullptr;
    NeighbourWords *its_words_here = nullptr;
    // The sizes at which a contiguous put or get changes its route.
    std::size_t largest_batched = 0;       // above this, rma is better than messages
    std::size_t shortest_split = SIZE_MAX; // from here on, a split copy is better than either
    std::size_t shortest_quick_rma = 1;    // from here on, nothing is better than rma
    bool is_mapped = false;                // we load and store for the program
    bool is_loadable = false;              // the program may load and store too
    int rank;
    // --------------------------------------------------------------------------------------------------
    bool is_listed_unflushed = false;
    RmaRoute rma;
    Link link;
    Outbox outbox;
    Claim claim;
    std::size_t member_index = not_listed; // in the open access epoch
    std::size_t watch_index = not_listed;  // among the engine's watched targets
    unsigned waiters = 0;
    Alarm alarm;
    Exchange posts;
    Exchange lookups;
    Exchange revocations;
    std::optional<Reduction> posted_atomics; // the kind of those not yet flushed
    Inbox inbox;
    RemoteRegions regions;
    bool refuses_cross_memory = false;
    Window &window;
    std::optional<Stall> unattended_stall;
    std::uint64_t heartbeat_at_stall = 0;
    std::optional<std::vector<wire::Locker>> lockers; // its answer to our last question
    SharedBytes control_mapping;
    SharedBytes memory_mapping;
};

} // namespace nbx::osc
