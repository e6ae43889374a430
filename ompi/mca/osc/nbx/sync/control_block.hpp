// SPDX-License-Identifier: BSD-3-Clause
// The words through which ranks synchronise on one rank's part of a window. They lie in shared memory, so a
// neighbour uses them directly, and the owner does the same on behalf of everyone else. All start as zero.
#pragma once

#include "opal/mca/common/nbx/spin.hpp"

#include <array>
#include <cstdint>

namespace nbx::osc {

enum class LockType : std::uint8_t { shared, exclusive };

// MPI's window lock. Requests are served in the order of their tickets, so nobody starves.
class TicketLock {
public:
    struct Ticket {
        std::uint64_t earlier_requests = 0;
        LockType type = LockType::shared;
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

    alignas(false_sharing_range) TicketLock window_lock;
    alignas(false_sharing_range) SpinLock accumulate_lock;
    // For each round of the barrier, the last barrier in which our partner has reached it.
    alignas(false_sharing_range) std::array<std::atomic<std::uint32_t>, most_rounds> arrivals;
};

} // namespace nbx::osc
