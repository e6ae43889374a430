// SPDX-License-Identifier: BSD-3-Clause
// MPI's window lock, in shared memory that starts as zero.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace nbx::osc {

// `lock_all` is the shared lock that MPI_Win_lock_all takes on one rank. Its holder is a lock_all reader.
enum class LockType : std::uint8_t { shared, exclusive, lock_all };

// Shared and exclusive requests are served in the order of their tickets.
// MPI_Win_lock_all locks ranks as it meets them, in no fixed order. If it queued behind a writer that waits
// for another MPI_Win_lock_all, the two could deadlock. So a lock_all reader takes no ticket. It gives the
// writers before it `bypass_delay`, and then bypasses any that is still waiting. If the readers that bypassed
// a writer hold the lock longer than the earlier ones did, a new phase begins and the delay grows, so the
// writer gets its turn.
class TicketLock {
public:
    static constexpr std::chrono::milliseconds bypass_delay{50};

    struct Ticket {
        std::uint64_t earlier_requests = 0;
        LockType type = LockType::shared;
        bool is_held = false;
        bool is_counted = false; // among the lock_all readers
        std::uint8_t phase = 0;  // in which it is counted
        std::chrono::steady_clock::time_point waiting_since{};

        bool is_before(const Ticket &other) const noexcept
        {
            return static_cast<std::int64_t>(earlier_requests - other.earlier_requests) < 0;
        }
    };

    Ticket request(LockType type) noexcept
    {
        return {type == LockType::lock_all ? requests_.load() : requests_.fetch_add(weight(type)), type};
    }

    // Whether an earlier ticket would be in the way of a new one.
    bool would_wait(LockType type) const noexcept
    {
        const std::uint64_t releases = releases_.load();
        return type == LockType::exclusive
                   ? releases != requests_.load()
                   : type == LockType::shared && writers_between(releases, requests_.load()) != 0;
    }

    bool is_free_for(const Ticket &ticket) const noexcept
    {
        return ticket.type != LockType::lock_all && releases_.load() == ticket.earlier_requests &&
               lock_all_readers_.load() == 0;
    }

    // Call this until it returns true.
    bool try_acquire(Ticket &ticket) noexcept
    {
        return ticket.is_held = ticket.is_held || is_free_for(ticket) || acquire_among_others(ticket);
    }

    void release(const Ticket &ticket) noexcept
    {
        if (ticket.type == LockType::exclusive && ticket.is_held) {
            // Nobody else releases meanwhile, and nobody may look at the memory before they have seen this
            // store.
            releases_.store(ticket.earlier_requests + weight(ticket.type), std::memory_order_release);
        } else if (ticket.type != LockType::lock_all) {
            releases_.fetch_add(weight(ticket.type));
        } else if (ticket.is_counted) {
            lock_all_readers_.fetch_sub(one_reader(ticket.phase));
        }
    }

private:
    // `lock_all_readers_` has two counts: the readers of the even phases and those of the odd ones. While a
    // writer waits, a new phase begins as soon as all readers of the phase before the current one have left.
    // Above the counts are a flag and the number of the phase.
    static constexpr unsigned count_bits = 23;
    // The writer at the head of the queue sets this. It clears it by compare-and-swap when it enters, so a
    // reader that sees the flag may go first.
    static constexpr std::uint64_t writer_waits = std::uint64_t{1} << 2 * count_bits;
    static constexpr std::uint64_t one_phase = 2 * writer_waits;

    static constexpr std::uint64_t one_reader(std::uint64_t phase) noexcept
    {
        return std::uint64_t{1} << phase % 2 * count_bits;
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
    bool acquire_for_lock_all(Ticket &ticket) noexcept;
    bool may_bypass_writers(Ticket &ticket) const noexcept;
    void count_reader(Ticket &ticket) noexcept;

    std::atomic<std::uint64_t> requests_;
    std::atomic<std::uint64_t> releases_;
    std::atomic<std::uint64_t> lock_all_readers_;
};

} // namespace nbx::osc
