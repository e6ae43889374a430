// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/spin.hpp"

#include <cstdint>

namespace nbx::osc {

// Makes the accumulates on one rank's part of a window with network atomics atomic against each other. It
// lies in the control block, and starts as zero.
//
// A network card's atomics are not atomic against a CPU's, so the lock has two sides, and each side only
// reads the other's words. CPUs compete for `cpu_state`. Origins that use the card take tickets;
// proto/rmw.cpp is their code. Each side first announces itself and then looks at the other, so at least one
// of the two sees the other. A CPU that sees tickets waits for them, and later tickets wait for it.
// test/model/accumulate_lock.pml is a model.
struct AccumulateLock {
    // Whether the holder of the oldest ticket may access the memory. What it then reads is valid if the
    // state, read again along with the memory, has not changed.
    static bool lets_ticket_run(std::uint64_t state, std::uint64_t ticket) noexcept
    {
        return (state & held) == 0 ||
               ((state & waits) != 0 && turn_in(state) != static_cast<std::uint32_t>(ticket));
    }

    // Gives up if the card's side is in use.
    bool try_lock() noexcept
    {
        if (!take_cpu_side()) [[unlikely]] {
            return false;
        }
        if (tickets.load() != releases.load()) [[unlikely]] {
            unlock();
            return false;
        }
        return true;
    }
    // Takes a place in the queue instead of giving up. Call it until it returns true, with `is_queued` false
    // at first.
    bool poll_lock(bool &is_queued) noexcept
    {
        if (!is_queued) {
            if (!take_cpu_side()) {
                return false;
            }
            const std::uint64_t turn = tickets.load();
            if (turn == releases.load()) {
                return true;
            }
            cpu_state.store(cpu_state.load(std::memory_order_relaxed) | waits | turn << turn_shift);
        }
        is_queued =
            turn_in(cpu_state.load(std::memory_order_relaxed)) != static_cast<std::uint32_t>(releases.load());
        return !is_queued;
    }
    void unlock() noexcept
    {
        const auto next =
            static_cast<std::uint32_t>(cpu_state.load(std::memory_order_relaxed) | held | waits) + 1;
        cpu_state.store(next, std::memory_order_release);
    }

    // From the lowest bit up: `held`, `waits`, a count of unlocks, and the first ticket that must wait for
    // the holder.
    std::atomic<std::uint64_t> cpu_state;
    std::atomic<std::uint64_t> tickets;
    std::atomic<std::uint64_t> releases;

private:
    static constexpr std::uint64_t held = 1;
    static constexpr std::uint64_t waits = 2;
    static constexpr unsigned turn_shift = 32;

    static std::uint32_t turn_in(std::uint64_t state) noexcept
    {
        return static_cast<std::uint32_t>(state >> turn_shift);
    }
    // False if the holder waits for tickets, which may need us to make progress.
    bool take_cpu_side() noexcept { return (cpu_state.fetch_or(held) & held) == 0 || wait_for_cpu_side(); }
    [[gnu::noinline]] bool wait_for_cpu_side() noexcept
    {
        bool is_taken = false;
        spin_until([&] {
            const std::uint64_t state = cpu_state.load(std::memory_order_relaxed);
            is_taken = (state & held) == 0 && (cpu_state.fetch_or(held) & held) == 0;
            return is_taken || (state & waits) != 0;
        });
        return is_taken;
    }
};

} // namespace nbx::osc
