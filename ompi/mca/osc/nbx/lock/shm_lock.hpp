// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/lock/window_lock.hpp"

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

private:
    bool start_request(LockType type) noexcept override
    {
        ticket_ = lock_.request(type);
        return poll_request();
    }
    bool poll_request() noexcept override
    {
        lock_.try_acquire(ticket_);
        note_.write(own_rank_, ticket_);
        return ticket_.is_held;
    }
    void release() noexcept override
    {
        note_.erase();
        lock_.release(ticket_);
    }

    TicketLock &lock_;
    LockNote &note_;
    int own_rank_;
    TicketLock::Ticket ticket_;
};

} // namespace nbx::osc
