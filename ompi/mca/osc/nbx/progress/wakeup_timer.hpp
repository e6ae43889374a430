// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace nbx::osc {

using Clock = std::chrono::steady_clock;

// Says when to wake the progress thread of a silent target: soon, and then ever more rarely.
class WakeupTimer {
public:
    static constexpr std::chrono::microseconds first_delay{200};
    static constexpr std::chrono::microseconds max_delay{12'800};

    // A local target that is in MPI answers one batch much sooner than this. It may only be slow, so a worker
    // sends such an early wake-up at most once in `max_delay`.
    static constexpr std::chrono::microseconds local_delay{20};

    // `heartbeat` changes whenever the target has done something for us. A long transfer is silent for a
    // while even when all is well.
    bool is_due(Clock::time_point now, std::uint64_t heartbeat, std::uint64_t bytes_under_way = 0) noexcept
    {
        const bool silent = delay_.count() != 0 && heartbeat == heartbeat_;
        if (silent && now < deadline_) {
            return false;
        }
        heartbeat_ = heartbeat;
        silent_since_ = silent ? silent_since_ : now;
        delay_ = silent ? std::min(2 * delay_, max_delay) : first_delay;
        constexpr std::uint64_t bytes_per_microsecond = 2000;
        const std::chrono::microseconds transfer(silent ? 0 : bytes_under_way / bytes_per_microsecond);
        deadline_ = now + delay_ + std::min(transfer, max_delay);
        return silent;
    }
    std::chrono::microseconds delay() const noexcept { return delay_; }
    Clock::duration silence(Clock::time_point now) const noexcept { return now - silent_since_; }
    void reset() noexcept { delay_ = {}; }

private:
    std::chrono::microseconds delay_{};
    Clock::time_point deadline_;
    Clock::time_point silent_since_;
    std::uint64_t heartbeat_ = 0;
};

} // namespace nbx::osc
