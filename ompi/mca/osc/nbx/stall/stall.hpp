// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/alarm.hpp"

#include <optional>

namespace nbx::osc {

class Window;

// Watches one wait, and if that lasts too long, tells the user once what it is for.
class Stall {
public:
    enum class Awaited : std::uint8_t {
        target,    // whatever `rank` owes us: a lock, a post or an answer
        arrival,   // `rank`, at the barrier
        completes, // the origins of our exposure epoch
    };

    Stall(Window &window, Awaited awaited, int rank) noexcept
        : window_{window}, awaited_{awaited}, rank_{rank}
    {
    }

    // For a program's thread with the ownership, now and then.
    void check(const char *call) noexcept
    {
        // Most waits are over before they have read the clock.
        constexpr unsigned free_checks = 8;
        if (++checks_ > free_checks && !is_told_) [[unlikely]] {
            check_clock(call);
        }
    }

private:
    void check_clock(const char *call) noexcept;
    bool knows_enough(Clock::time_point now);

    Window &window_;
    Awaited awaited_;
    bool is_told_ = false;
    int rank_;
    unsigned checks_ = 0;
    std::optional<Clock::time_point> since_;
    std::optional<Clock::time_point> asked_;
};

} // namespace nbx::osc
