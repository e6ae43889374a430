// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/sequencer.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace nbx {
namespace {

std::vector<std::uint64_t> delivered_from(const std::vector<std::uint64_t> &arrivals)
{
    Sequencer sequencer;
    std::vector<std::uint64_t> delivered;
    for (const std::uint64_t number : arrivals) {
        sequencer.accept(number, bytes_of(number),
                         [&](Bytes message) { delivered.push_back(load<std::uint64_t>(message.data())); });
    }
    return delivered;
}

TEST(Sequencer, RestoresAnyOrder)
{
    std::vector<std::uint64_t> sent(200);
    std::iota(sent.begin(), sent.end(), 0);
    for (unsigned seed = 0; seed < 20; ++seed) {
        std::vector<std::uint64_t> arrivals = sent;
        std::shuffle(arrivals.begin(), arrivals.end(), std::mt19937{seed});
        EXPECT_EQ(delivered_from(arrivals), sent) << "seed " << seed;
    }
}

TEST(Sequencer, HoldsBackWhatFollowsAGapAndDropsRepeats)
{
    EXPECT_EQ(delivered_from({0, 0, 3, 1, 1}), (std::vector<std::uint64_t>{0, 1}));
}

} // namespace
} // namespace nbx
