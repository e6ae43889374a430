// SPDX-License-Identifier: BSD-3-Clause
// A shared machine changes speed every few seconds. So the jobs of all setups stay alive and take turns, a
// few milliseconds each, and times are compared only within a round.
#pragma once

#include "ompi/tools/nbx-bench/driver/results.hpp"

namespace nbx::bench {

struct Contest {
    std::string title;
    std::vector<Setup> setups;
    std::vector<Row> rows;
    bool is_near = false; // whether rank 0's partner is on its own host
    int rounds = 1;
    double share = 1; // of the time that is left, after which no round but the first starts
};

// A setup that fails in a row has no samples for it. Failures are noted in `results`.
std::vector<Timing> take_turns(const Site &site, const Contest &contest, Results &results);

} // namespace nbx::bench
