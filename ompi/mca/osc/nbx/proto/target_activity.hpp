// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/progress/wakeup_timer.hpp"

#include <optional>

namespace nbx::osc {

// Guesses whether a target's program is in MPI, where a message is the fastest way to update its memory, or
// computes, where a message must wake its progress thread first.
//
// A wrong guess of the first kind costs about fifty times one of the second. So a target counts as computing
// until it has answered several pings in a row promptly, and each wake-up doubles the number that it takes.
class TargetActivity {
public:
    bool is_computing() const noexcept { return prompt_pongs_ < needed_pongs_; }

    // Whether to send a ping now. At most one is unanswered.
    bool start_ping(Clock::time_point now) noexcept
    {
        if (pinged_at_ || !is_computing()) {
            return false;
        }
        pinged_at_ = now;
        return true;
    }
    void note_pong(Clock::time_point now, bool is_from_program) noexcept
    {
        const bool is_prompt =
            is_from_program && pinged_at_ && now - *pinged_at_ < WakeupTimer::first_delay / 2;
        prompt_pongs_ = is_prompt ? prompt_pongs_ + 1 : 0;
        pinged_at_.reset();
    }
    void note_wakeup() noexcept
    {
        constexpr unsigned max_needed_pongs = 64;
        needed_pongs_ = is_computing() ? needed_pongs_ : std::min(2 * needed_pongs_, max_needed_pongs);
        prompt_pongs_ = 0;
    }

private:
    std::optional<Clock::time_point> pinged_at_;
    unsigned prompt_pongs_ = 0;
    unsigned needed_pongs_ = 4;
};

} // namespace nbx::osc
