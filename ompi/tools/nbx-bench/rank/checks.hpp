// SPDX-License-Identifier: BSD-3-Clause
// The checks of results. Each is collective, keeps going for about the time given, and returns the answer.
#pragma once

#include "ompi/tools/nbx-bench/rank/team.hpp"

#include <cstdint>

namespace nbx::bench {

struct Trial {
    const Team &team;
    std::uint64_t seed;
    double seconds;

    // Collective. Calls `round` until the time is up or it returns a complaint on some rank. Returns that.
    template <typename Round>
    std::string repeat(Round round) const
    {
        const double end = seconds_now() + seconds;
        std::string complaint;
        do {
            complaint = first_complaint(team, round());
        } while (complaint.empty() && !on_any_rank(seconds_now() > end));
        return complaint;
    }
};

std::string check_random_programs(const Trial &trial);
std::string check_locks(const Trial &trial);
std::string check_atomics(const Trial &trial);
std::string check_computing_target(const Trial &trial);
std::string check_messages(const Trial &trial);

} // namespace nbx::bench
