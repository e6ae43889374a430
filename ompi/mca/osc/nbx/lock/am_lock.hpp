// SPDX-License-Identifier: BSD-3-Clause
// The lock of a target that we reach only by messages. The request and the unlock are flags on batches, so a
// short epoch is one message. The target takes the ticket for us.
#pragma once

#include "ompi/mca/osc/nbx/lock/window_lock.hpp"
#include "ompi/mca/osc/nbx/wire/outbox.hpp"

namespace nbx::osc {

// The origin's side. The ack of the batch that carried the request is the grant.
class AmLock final : public WindowLock {
public:
    explicit AmLock(Outbox &outbox) noexcept : WindowLock{Enforcer::target}, outbox_{outbox} {}

    void send_request() override
    {
        if (batch_ > outbox_.sent()) {
            outbox_.send();
        }
    }
    void start_release() noexcept override { outbox_.add_flags(wire::unlock); }

private:
    bool start_request(LockType type) noexcept override
    {
        static_assert(static_cast<int>(LockType::lock_all) + 1 == wire::lock_type &&
                      static_cast<int>(LockType::exclusive) + 1 == wire::exclusive_lock);
        batch_ = outbox_.add_flags(static_cast<std::uint8_t>(static_cast<int>(type) + 1));
        return false;
    }
    bool poll_request() noexcept override { return outbox_.acked() >= batch_; }
    void release() noexcept override { std::atomic_thread_fence(std::memory_order_seq_cst); }

    Outbox &outbox_;
    std::uint64_t batch_ = 0; // the one that carries the request
};

// The target's side, for one origin.
class LockProxy {
public:
    explicit LockProxy(TicketLock &lock) noexcept : lock_{lock} {}

    // Takes a ticket if the batch asks for the lock, and says whether the batch may run now.
    bool lets_run(std::uint8_t batch_flags) noexcept
    {
        if ((batch_flags & wire::lock_type) == 0) {
            return true;
        }
        if (!ticket_) {
            ticket_ = lock_.request(static_cast<LockType>((batch_flags & wire::lock_type) - 1));
        }
        return lock_.try_acquire(*ticket_);
    }
    void after_running(std::uint8_t batch_flags) noexcept
    {
        if ((batch_flags & wire::unlock) != 0 && ticket_) {
            lock_.release(*ticket_);
            ticket_.reset();
        }
    }
    const std::optional<TicketLock::Ticket> &ticket() const noexcept { return ticket_; }

private:
    TicketLock &lock_;
    std::optional<TicketLock::Ticket> ticket_;
};

} // namespace nbx::osc
