// SPDX-License-Identifier: BSD-3-Clause
// A threshold chooses between two protocols by size. So one job with the threshold at 0 and one with it out
// of reach time both protocols at every size, and the best threshold follows from those times.
#pragma once

#include "ompi/tools/nbx-bench/driver/results.hpp"

namespace nbx::bench {

struct Crossing {
    std::size_t bytes;
    double ratio; // the time of the protocol for long transfers, divided by that of the one for short ones
};

// `is_maximum` says that a transfer of just the threshold's size counts as short. The sizes ascend. The
// threshold stays as it is unless another is clearly better.
Threshold best_threshold(std::string parameter, std::size_t in_effect, bool is_maximum,
                         std::span<const Crossing> crossings);

// Adds to the results each threshold that applies between these ranks.
void tune(const Site &site, int rounds, Results &results);

} // namespace nbx::bench
