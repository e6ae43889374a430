// SPDX-License-Identifier: BSD-3-Clause
// Info keys, the alarm and the engine.
#include "ompi/mca/osc/nbx/status.hpp"
#include "ompi/mca/osc/nbx/window/alarm.hpp"
#include "ompi/mca/osc/nbx/window/hints.hpp"
#include "test/unit/window_pair.hpp"

#include <gtest/gtest.h>

#include <list>

namespace nbx::osc {
namespace {

TEST(Engine, APollVisitsABoundedNumberOfTargetsAndAllGetTheirTurn)
{
    std::array<std::byte, 8> memory{};
    std::list<test::WindowPair> pairs;
    for (int count = 0; count < 200; ++count) {
        Window &origin = pairs.emplace_back(MPI_WIN_FLAVOR_CREATE, memory).rank(0);
        ASSERT_TRUE(origin.make_room(origin.contact(1), 0, 0));
    }
    unsigned shipped = 0;
    for (int poll = 0; poll < 100; ++poll) {
        const unsigned now = pairs.front().engine().progress();
        EXPECT_LE(now, 32U);
        shipped += now;
    }
    EXPECT_EQ(shipped, pairs.size());
}

TEST(Hints, TakeValuesAsTypedAndIgnoreWrongOnes)
{
    Hints hints{MPI_WIN_FLAVOR_ALLOCATE, {}};
    hints.offer("no_locks", " True");
    hints.offer("accumulate_ordering", "WAW, rar,");
    hints.offer("accumulate_ops", "some");
    hints.offer("mpi_minimum_memory_alignment", "48");
    EXPECT_TRUE(hints.is_set(Hint::no_locks));
    EXPECT_STREQ(hints.value("accumulate_ordering"), "rar,waw");
    EXPECT_STREQ(hints.value("accumulate_ops"), "same_op_no_op");
    EXPECT_EQ(hints.alignment(), 16U);
    EXPECT_EQ(hints.value("alloc_shared_noncontig"), nullptr);
}

TEST(Hints, ThatShapedTheWindowStayOnceSealed)
{
    Hints hints{MPI_WIN_FLAVOR_CREATE, {}};
    hints.seal();
    hints.offer("acc_single_intrinsic", "true");
    hints.offer("same_size", "true");
    EXPECT_FALSE(hints.is_set(Hint::acc_single_intrinsic));
    EXPECT_TRUE(hints.is_set(Hint::same_size));
}

TEST(Alarm, RingsEverMoreRarelyUntilTheTargetAnswers)
{
    Alarm alarm;
    const auto due_after = [&](int first_delays, std::uint64_t heartbeat) {
        return alarm.is_due(Clock::time_point{} + first_delays * Alarm::first_delay, heartbeat);
    };
    EXPECT_FALSE(due_after(0, 0));
    EXPECT_TRUE(due_after(1, 0));
    EXPECT_FALSE(due_after(2, 0));
    EXPECT_TRUE(due_after(3, 0));
    EXPECT_FALSE(due_after(100, 1));
    EXPECT_TRUE(due_after(101, 1));
}

TEST(Alarm, AllowsForALongTransfer)
{
    Alarm alarm;
    constexpr std::uint64_t mebibyte = 1 << 20;
    EXPECT_FALSE(alarm.is_due({}, 0, mebibyte));
    EXPECT_FALSE(alarm.is_due(Clock::time_point{} + 3 * Alarm::first_delay, 0, mebibyte));
    EXPECT_TRUE(alarm.is_due(Clock::time_point{} + 4 * Alarm::first_delay, 0, mebibyte));
}

} // namespace
} // namespace nbx::osc
