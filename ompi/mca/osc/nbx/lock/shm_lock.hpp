// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/lock/window_lock.hpp"
#include "opal/mca/common/nbx/glue/services.h"

#include <optional>

namespace nbx::osc {

struct RankTicket {
    int rank;
    TicketLock::Ticket ticket;
};

// A ticket does not say whose it is. So a rank that takes one itself leaves this note in the target's control
// block, from which the report of a stall names the holders.
class LockNote {
public:
    void write(int rank, const TicketLock::Ticket &ticket) noexcept
    {
        earlier_requests_.store(ticket.earlier_requests, std::memory_order_relaxed);
        who_.store({rank + 1, ticket.type, ticket.is_held, 0}, std::memory_order_release);
    }
    void erase() noexcept { who_.store({}, std::memory_order_relaxed); }

    std::optional<RankTicket> read() const noexcept
    {
        const Who who = who_.load(std::memory_order_acquire);
        if (who.rank_plus_one == 0) {
            return std::nullopt;
        }
        return RankTicket{who.rank_plus_one - 1,
                          {earlier_requests_.load(std::memory_order_relaxed), who.type, who.holds}};
    }

private:
    struct alignas(8) Who {
        std::int32_t rank_plus_one;
        LockType type;
        bool holds;
        std::uint16_t unused;
    };

    std::atomic<std::uint64_t> earlier_requests_;
    std::atomic<Who> who_;
};

// The lock of a target whose control block we have mapped: we take a ticket there ourselves.
class ShmLock final : public WindowLock {
public:
    ShmLock(TicketLock &lock, LockNote &note, int own_rank) noexcept
        : WindowLock{Enforcer::origin}, lock_{lock}, note_{note}, own_rank_{own_rank}
    {
    }

    // For the fast paths: what request() and finish_release() do, but with no call. The first returns whether
    // the lock is held, and may be used only if is_worth_a_ticket().
    bool is_worth_a_ticket(LockType type) const noexcept { return !shares_cores_ || !lock_.would_wait(type); }

    [[gnu::always_inline]] bool take_ticket(LockType type) noexcept
    {
        ticket_.earlier_requests = lock_.request(type).earlier_requests;
        ticket_.type = type;
        ticket_.is_held = lock_.is_free_for(ticket_);
        note_.write(own_rank_, ticket_);
        set_state(ticket_.is_held ? State::held : State::waiting);
        return ticket_.is_held;
    }

    [[gnu::always_inline]] void release_ticket() noexcept
    {
        note_.erase();
        lock_.release(ticket_);
        set_state(State::unlocked);
    }

private:
    bool start_request(LockType type) noexcept override
    {
        if (!is_worth_a_ticket(type)) [[unlikely]] {
            ticket_ = {.type = type};
            takes_ticket_at_ = std::chrono::steady_clock::now() + max_wait_without_ticket;
            return false;
        }
        ticket_ = lock_.request(type);
        return try_acquire();
    }

    bool poll_request() noexcept override
    {
        if (takes_ticket_at_) {
            if (lock_.would_wait(ticket_.type) && std::chrono::steady_clock::now() < *takes_ticket_at_) {
                return false;
            }
            takes_ticket_at_.reset();
            ticket_ = lock_.request(ticket_.type);
        }
        return try_acquire();
    }

    bool try_acquire() noexcept
    {
        lock_.try_acquire(ticket_);
        note_.write(own_rank_, ticket_);
        return ticket_.is_held;
    }
    void release() noexcept override
    {
        // Only a call that has failed gives up a request before it has a ticket.
        if (!std::exchange(takes_ticket_at_, std::nullopt)) {
            release_ticket();
        }
    }

    // Where ranks share cores, the next ticket's owner is often not running, and then the lock stands idle
    // until it is. So a request first waits for the lock to be free, and takes a place in the queue only
    // after this long.
    static constexpr std::chrono::milliseconds max_wait_without_ticket{2};

    TicketLock &lock_;
    LockNote &note_;
    int own_rank_;
    bool shares_cores_ = nbx_ranks_outnumber_cores();
    TicketLock::Ticket ticket_;
    std::optional<std::chrono::steady_clock::time_point> takes_ticket_at_;
};

} // namespace nbx::osc
