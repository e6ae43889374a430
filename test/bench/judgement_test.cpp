// SPDX-License-Identifier: BSD-3-Clause
// What nbx-bench concludes from made-up times.
#include "ompi/tools/nbx-bench/driver/tuning.hpp"

#include <gtest/gtest.h>

namespace nbx::bench {
namespace {

// A run whose checks have passed, with all one-sided rows but those with threads. They take the speedups in
// turn.
Results run_with(const std::vector<double> &speedups)
{
    Results results;
    results.checks.emplace_back();
    for (const Row &row : rows_matching({"*"})) {
        const double speedup = speedups[results.timings.size() % speedups.size()];
        if (row.is_one_sided() && !row.uses_threads) {
            results.timings.push_back({row, {{nbx_setup, {100}}, {"sm", {100 * speedup}}}});
        }
    }
    return results;
}

TEST(Rivals, TimesAreComparedWithinARound)
{
    // The machine is ten times as slow in some rounds, and changed speed in the middle of the second.
    const Timing timing{{}, {{nbx_setup, {10, 100, 100}}, {"sm", {20, 20, 200}}, {"ucx", {50, 500, 500}}}};
    const Rival rival = timing.best_rival().value_or(Rival{});
    EXPECT_EQ(rival.name, "sm");
    EXPECT_DOUBLE_EQ(rival.speedup, 2);
}

TEST(Advice, DefaultNeedsAGainAndNoGreatLoss)
{
    EXPECT_EQ(run_with({2, 0.9}).advice(true), Advice::make_default);
    EXPECT_EQ(run_with({1, 1.02}).advice(true), Advice::keep_optional);
    EXPECT_EQ(run_with({10, 10, 0.5}).advice(true), Advice::keep_optional);
}

TEST(Advice, RestsOnChecksAndOnAllRows)
{
    Results results = run_with({2});
    EXPECT_EQ(results.advice(false), Advice::none);
    results.is_cut_short = true;
    EXPECT_EQ(results.advice(true), Advice::keep_optional);
    results.checks.clear();
    EXPECT_EQ(results.advice(true), Advice::none);
}

TEST(Advice, DefaultNeedsEveryRow)
{
    Results results = run_with({2});
    results.timings.pop_back();
    EXPECT_EQ(results.advice(true), Advice::keep_optional);
}

TEST(Advice, DefaultNeedsAComparison)
{
    Results results = run_with({2});
    for (Timing &timing : results.timings) {
        timing.samples.erase("sm");
    }
    EXPECT_EQ(results.advice(true), Advice::keep_optional);
}

TEST(Advice, OnlyNbxCanBeAtFault)
{
    Results results = run_with({2});
    results.note({"sm", {}}, "create/put_8", {Answer::Kind::wrong, "made up"});
    EXPECT_EQ(results.advice(true), Advice::make_default);
    results.note({nbx_setup, {}, true}, "create/put_8", {Answer::Kind::hung, "made up"});
    EXPECT_EQ(results.advice(true), Advice::report_fault);
}

// The protocol for long transfers wins from 4096 bytes.
constexpr std::array<Crossing, 5> crossings{{{512, 2}, {1024, 1.5}, {2048, 1.3}, {4096, 0.7}, {8192, 0.5}}};

TEST(Thresholds, MoveToTheCrossingFromEitherSide)
{
    EXPECT_EQ(best_threshold("max", 0, true, crossings).best, 2048U);
    EXPECT_EQ(best_threshold("max", 1U << 20U, true, crossings).best, 2048U);
    EXPECT_EQ(best_threshold("min", 2048, false, crossings).best, 2049U);
    EXPECT_NEAR(best_threshold("min", 2048, false, crossings).gain, 1.3, 1e-9);
}

TEST(Thresholds, StayWhereTheyAreRightOrNearlySo)
{
    EXPECT_EQ(best_threshold("max", 3000, true, crossings).best, 3000U);
    constexpr std::array<Crossing, 3> level{{{512, 0.95}, {1024, 0.96}, {2048, 0.97}}};
    EXPECT_EQ(best_threshold("max", 4096, true, level).best, 4096U);
}

TEST(Thresholds, OneOddSizeDoesNotDecide)
{
    constexpr std::array<Crossing, 4> uneven{{{512, 0.8}, {1024, 2}, {2048, 2}, {4096, 0.5}}};
    EXPECT_EQ(best_threshold("max", 0, true, uneven).best, 2048U);
}

} // namespace
} // namespace nbx::bench
