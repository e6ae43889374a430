// SPDX-License-Identifier: BSD-3-Clause
// The words through which ranks synchronise on one rank's part of a window. They lie in shared memory, so a
// neighbour uses them directly, and the owner does the same on behalf of everyone else. All start as zero.
#pragma once

#include "ompi/mca/osc/nbx/route/split_copy.hpp"
#include "opal/mca/common/nbx/spin.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <span>

namespace nbx::osc {

enum class LockType : std::uint8_t { shared, exclusive };

// MPI's window lock. Requests are served in the order of their tickets, so nobody starves.
class TicketLock {
public:
    struct Ticket {
        std::uint64_t earlier_requests = 0;
        LockType type = LockType::shared;

        bool is_before(const Ticket &other) const noexcept
        {
            return static_cast<std::int64_t>(earlier_requests - other.earlier_requests) < 0;
        }
    };

    Ticket request(LockType type) noexcept
    {
        return {requests_.fetch_add(weight(type), std::memory_order_relaxed), type};
    }
    // An exclusive ticket waits for all earlier ones, a shared one for the earlier exclusive ones.
    bool is_granted(const Ticket &ticket) const noexcept
    {
        const std::uint64_t difference = releases_.load(std::memory_order_acquire) ^ ticket.earlier_requests;
        return ticket.type == LockType::exclusive ? difference == 0
                                                  : static_cast<std::uint32_t>(difference) == 0;
    }
    void release(const Ticket &ticket) noexcept { releases_.fetch_add(weight(ticket.type)); }

private:
    // Exclusive tickets count in the lower half of each word. A carry enters both words alike.
    static constexpr std::uint64_t weight(LockType type) noexcept
    {
        return type == LockType::exclusive ? 1 : std::uint64_t{1} << 32;
    }

    std::atomic<std::uint64_t> requests_;
    std::atomic<std::uint64_t> releases_;
};

struct LockRequest {
    int rank;
    TicketLock::Ticket ticket;
};

// Tickets have no names, so a rank that takes one directly leaves a note, for the report of a stall.
class LockNote {
public:
    void write(const LockRequest &request) noexcept
    {
        earlier_requests_.store(request.ticket.earlier_requests, std::memory_order_relaxed);
        const std::int64_t who = request.rank + 1;
        who_.store(request.ticket.type == LockType::exclusive ? -who : who, std::memory_order_release);
    }
    void erase() noexcept { who_.store(0, std::memory_order_relaxed); }

    std::optional<LockRequest> read() const noexcept
    {
        const std::int64_t who = who_.load(std::memory_order_acquire);
        if (who == 0) {
            return std::nullopt;
        }
        return LockRequest{static_cast<int>(std::abs(who) - 1),
                           {earlier_requests_.load(std::memory_order_relaxed),
                            who < 0 ? LockType::exclusive : LockType::shared}};
    }

private:
    std::atomic<std::uint64_t> earlier_requests_;
    std::atomic<std::int64_t> who_; // the rank plus one, negated for an exclusive lock
};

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
    alignas(false_sharing_range) TicketLock window_lock;
    alignas(false_sharing_range) SpinLock accumulate_lock;
    // For each round of the barrier, the last barrier in which our partner has reached it.
    alignas(false_sharing_range) std::array<std::atomic<std::uint32_t>, most_rounds> arrivals;
};

} // namespace nbx::osc
