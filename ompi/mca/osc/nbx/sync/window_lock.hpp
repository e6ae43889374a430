// SPDX-License-Identifier: BSD-3-Clause
// MPI's window lock, in shared memory that starts as zero.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>

namespace nbx::osc {

// A guest is MPI_Win_lock_all's shared lock on one rank.
enum class LockType : std::uint8_t { shared, exclusive, guest };

// Shared and exclusive requests are served in the order of their tickets.
//
// MPI_Win_lock_all locks ranks as it meets them, in no fixed order. If it queued behind a writer that waits
// for another MPI_Win_lock_all, the two could deadlock. So a guest takes no ticket: it gives the writers
// before it some time, and then goes ahead of any that is still waiting. That time grows whenever
// guests who went ahead have outlasted those that the writer met, so it gets its turn.
class WindowLock {
public:
    static constexpr std::chrono::milliseconds guests_patience{50};

    struct Ticket {
        std::uint64_t earlier_requests = 0;
        LockType type = LockType::shared;
        bool is_held = false;
        bool is_counted = false; // among the guests
        std::uint8_t shift = 0;  // in which it is counted
        std::chrono::steady_clock::time_point waiting_since{};

        bool is_before(const Ticket &other) const noexcept
        {
            return static_cast<std::int64_t>(earlier_requests - other.earlier_requests) < 0;
        }
    };

    Ticket request(LockType type) noexcept
    {
        return {type == LockType::guest ? requests_.load() : requests_.fetch_add(weight(type)), type};
    }

    // A request needs these calls to get on.
    bool try_acquire(Ticket &ticket) noexcept
    {
        const bool is_free = ticket.type != LockType::guest && releases_.load() == ticket.earlier_requests &&
                             guests_.load() == 0;
        return ticket.is_held = ticket.is_held || is_free || acquire_among_others(ticket);
    }

    void release(const Ticket &ticket) noexcept
    {
        if (ticket.type != LockType::guest) {
            releases_.fetch_add(weight(ticket.type));
        } else if (ticket.is_counted) {
            guests_.fetch_sub(one_guest(ticket.shift));
        }
    }

private:
    // `guests_` counts the guests of an even and an odd shift. While a writer waits, a new shift begins as
    // soon as the one before the current has left. Above the counts are a flag and the shift's number.
    static constexpr unsigned count_bits = 23;
    // The next writer knows that it has to wait, and will ask before it enters.
    static constexpr std::uint64_t writer_waits = std::uint64_t{1} << 2 * count_bits;
    static constexpr std::uint64_t one_shift = 2 * writer_waits;

    static constexpr std::uint64_t one_guest(std::uint64_t shift) noexcept
    {
        return std::uint64_t{1} << shift % 2 * count_bits;
    }

    // Exclusive tickets count in the lower half of each word. A carry enters both words alike.
    static constexpr std::uint64_t weight(LockType type) noexcept
    {
        return type == LockType::exclusive ? 1 : std::uint64_t{1} << 32;
    }
    static std::int32_t writers_between(std::uint64_t releases, std::uint64_t requests) noexcept
    {
        return static_cast<std::int32_t>(requests - releases);
    }

    bool acquire_among_others(Ticket &ticket) noexcept;
    bool acquire_as_guest(Ticket &ticket) noexcept;
    bool is_out_of_patience(Ticket &ticket) const noexcept;
    void count_guest(Ticket &ticket) noexcept;

    std::atomic<std::uint64_t> requests_;
    std::atomic<std::uint64_t> releases_;
    std::atomic<std::uint64_t> guests_;
};

struct LockRequest {
    int rank;
    WindowLock::Ticket ticket;
};

// Tickets have no names, so a rank that takes one directly leaves a note, for the report of a stall.
class LockNote {
public:
    void write(int rank, const WindowLock::Ticket &ticket) noexcept
    {
        earlier_requests_.store(ticket.earlier_requests, std::memory_order_relaxed);
        who_.store({rank + 1, ticket.type, ticket.is_held, 0}, std::memory_order_release);
    }
    void erase() noexcept { who_.store({}, std::memory_order_relaxed); }

    std::optional<LockRequest> read() const noexcept
    {
        const Who who = who_.load(std::memory_order_acquire);
        if (who.rank_plus_one == 0) {
            return std::nullopt;
        }
        return LockRequest{who.rank_plus_one - 1,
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

} // namespace nbx::osc
