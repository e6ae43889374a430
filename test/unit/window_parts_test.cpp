// SPDX-License-Identifier: BSD-3-Clause
// Shared memory, info keys and the alarm.
#include "ompi/mca/osc/nbx/status.hpp"
#include "ompi/mca/osc/nbx/window/alarm.hpp"
#include "ompi/mca/osc/nbx/window/hints.hpp"
#include "opal/mca/common/nbx/arena.hpp"

#include <gtest/gtest.h>

namespace nbx::osc {
namespace {

TEST(Arena, BlocksAreAlignedZeroedAndSeenThroughAView)
{
    const auto arena = Arena::create();
    ASSERT_TRUE(arena);
    ArenaView view{(*arena)->address()};
    for (const std::size_t size : {1UL, 1UL, 5000UL, Arena::largest_pooled + 1, Arena::slab_size, 1UL}) {
        for (const std::size_t alignment : {16UL, 4096UL, 1UL << 21}) {
            const auto block = (*arena)->allocate(size, alignment);
            ASSERT_TRUE(block);
            EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block->data()) % alignment, 0U);
            EXPECT_EQ(std::exchange(block->data()[size - 1], std::byte{7}), std::byte{0});
            const auto mapped = view.map(block->address());
            ASSERT_TRUE(mapped);
            EXPECT_EQ(mapped->get()[size - 1], std::byte{7});
        }
    }
}

TEST(Arena, RefusesMoreThanTheHostHas)
{
    const auto block = (*Arena::create())->allocate(std::size_t{1} << 60);
    ASSERT_FALSE(block);
    EXPECT_EQ(block.reason().cause, Cause::out_of_memory);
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
