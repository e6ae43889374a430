// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/progress/wakeup_timer.hpp"

#include <optional>

namespace nbx::osc {

// What a wait that has lasted too long is waiting for.
struct StalledWait {
    enum class Awaited : std::uint8_t {
        target,    // whatever `rank` owes us: a lock, a post or an ack
        arrival,   // `rank`, at the barrier
        completes, // the origins of our exposure epoch
    };

    Awaited awaited;
    int rank;
    const char *call = nullptr;
    Clock::duration waited{};
    Clock::duration since_first_try{}; // to report it; exactly zero at that try
};
using Awaited = StalledWait::Awaited;

class StallReporter {
public:
    // Returns false if it has to ask another rank first, and wants to be called again.
    virtual bool try_report(const StalledWait &wait) = 0;

protected:
    ~StallReporter() = default;
};

// Times one wait, and has it reported once if it lasts longer than osc_nbx_stall_seconds.
class Stall {
public:
    Stall(StallReporter &reporter, Awaited awaited, int rank) noexcept
        : reporter_{reporter}, awaited_{awaited}, rank_{rank}
    {
    }

    // A thread of the program calls this now and then, with the worker lock.
    void check(const char *call, int limit_seconds) noexcept
    {
        // Most waits are over before they have read the clock.
        constexpr unsigned free_checks = 8;
        if (++checks_ > free_checks && !is_reported_ && limit_seconds > 0) [[unlikely]] {
            check_clock(call, std::chrono::seconds{limit_seconds});
        }
    }

private:
    [[gnu::noinline]] void check_clock(const char *call, std::chrono::seconds limit) noexcept
    try {
        const Clock::time_point now = Clock::now();
        since_ = since_.value_or(now);
        if (now - *since_ >= limit) {
            first_try_ = first_try_.value_or(now);
            is_reported_ = reporter_.try_report({awaited_, rank_, call, now - *since_, now - *first_try_});
        }
    } catch (const std::bad_alloc &) {
        is_reported_ = true;
    }

    StallReporter &reporter_;
    Awaited awaited_;
    bool is_reported_ = false;
    int rank_;
    unsigned checks_ = 0;
    std::optional<Clock::time_point> since_;
    std::optional<Clock::time_point> first_try_;
};

} // namespace nbx::osc
