// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/descriptor.hpp"

#include <atomic>
#include <chrono>

#include <sys/timerfd.h>

namespace nbx {

// Wakes the progress thread for a timed poll, in case the program leaves MPI with messages still unsent.
class PollTimer {
public:
    // On failure errno says why.
    bool open() noexcept
    {
        timer_ = Descriptor{timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
        return static_cast<bool>(timer_);
    }
    int get() const noexcept { return timer_.get(); }

    // Does nothing if the timer is running already.
    void start() noexcept
    {
        // Long enough that a steady stream of bursts loses under one percent to the timed polls.
        constexpr std::chrono::milliseconds delay{1};
        if (!is_running_.exchange(true)) {
            expire_in(delay);
        }
    }
    void expire_in(std::chrono::nanoseconds delay) noexcept
    {
        const itimerspec once{{}, {0, delay.count()}};
        timerfd_settime(timer_.get(), 0, &once, nullptr);
    }
    // True once for each time that the timer has run out.
    bool take_expiry() noexcept
    {
        std::uint64_t expirations = 0;
        const bool has_expired = read(timer_.get(), &expirations, sizeof expirations) > 0;
        if (has_expired) {
            is_running_ = false;
        }
        return has_expired;
    }

private:
    Descriptor timer_;
    std::atomic<bool> is_running_{false};
};

} // namespace nbx
