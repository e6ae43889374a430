// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/handle.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>

namespace nbx::osc::check {

// Keeps a costly kind of check to a share of the run time. A short run does it every time, and a long one in
// bursts.
class Budget {
    using Seconds = std::chrono::duration<double>;

public:
    explicit Budget(double share) noexcept : share_{share} {}

    bool allows() noexcept
    {
        const auto now = std::chrono::steady_clock::now();
        credit_ = std::min<Seconds>(max_credit, credit_ + share_ * (now - updated_));
        updated_ = now;
        is_resting_ = credit_ < (is_resting_ ? burst : Seconds{0});
        return !is_resting_;
    }

    // Charges the CPU time of its scope.
    class Spending : Immovable {
    public:
        explicit Spending(Budget &budget) noexcept : budget_{budget} {}
        ~Spending() { budget_.credit_ -= cpu_time() - start_; }

    private:
        static Seconds cpu_time() noexcept
        {
            timespec time{};
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
            return std::chrono::seconds{time.tv_sec} + std::chrono::nanoseconds{time.tv_nsec};
        }

        Budget &budget_;
        Seconds start_ = cpu_time();
    };

private:
    static constexpr Seconds max_credit{0.5};
    static constexpr Seconds burst{0.05};

    double share_;
    Seconds credit_ = max_credit;
    std::chrono::steady_clock::time_point updated_ = std::chrono::steady_clock::now();
    bool is_resting_ = false;
};

} // namespace nbx::osc::check
