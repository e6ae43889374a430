// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace nbx::osc::check {

// Keeps a costly kind of check to about a share of the run time. A short run does it every time, and a long
// one in bursts. Costs are estimated and not timed, so that a busy machine does not make a short run skip
// checks.
class Budget {
public:
    using Time = std::chrono::duration<double, std::nano>;

    // Of one system call that copies these blocks, and a look at their bytes.
    static constexpr Time cost_of_copy(std::size_t blocks, std::size_t bytes) noexcept
    {
        return Time{1000} + Time{300} * blocks + Time{0.25} * bytes;
    }

    explicit Budget(double share) noexcept : share_{share} {}

    bool allows() noexcept
    {
        const auto now = std::chrono::steady_clock::now();
        credit_ = std::min<Time>(max_credit, credit_ + share_ * (now - updated_));
        updated_ = now;
        is_resting_ = credit_ < (is_resting_ ? burst : Time{0});
        return !is_resting_;
    }
    void spend(Time cost) noexcept { credit_ -= cost; }

private:
    static constexpr Time max_credit = std::chrono::milliseconds{100};
    static constexpr Time burst = std::chrono::milliseconds{30};

    double share_;
    Time credit_ = max_credit;
    std::chrono::steady_clock::time_point updated_ = std::chrono::steady_clock::now();
    bool is_resting_ = false;
};

} // namespace nbx::osc::check
