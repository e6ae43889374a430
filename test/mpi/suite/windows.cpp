// Making windows: sizes, displacement units, attributes, alignment, communicators, and many at once.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"

#include <memory>

namespace nbx::test {
namespace {

void *attribute(const Window &window, int key)
{
    void *value = nullptr;
    int found = 0;
    MPI_Win_get_attr(window.get(), key, static_cast<void *>(&value), &found);
    EXPECT_NE(found, 0);
    return value;
}

int int_attribute(const Window &window, int key)
{
    return *static_cast<int *>(attribute(window, key));
}

void expect_rank_passes_right(const Window &window, int plus = 100)
{
    const int mine = window.rank() + plus;
    {
        const Epoch epoch{window, Sync::fence};
        MPI_Put(&mine, 1, MPI_INT, window.right(), window.at(window.right()), 1, MPI_INT, window.get());
    }
    EXPECT_EQ(window.local<int>()[0], window.left() + plus);
}

FLAVOUR_SUITE(Windows);

TEST_P(Windows, ReportTheirAttributes)
{
    static constexpr std::array flavours{MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_CREATE,
                                         MPI_WIN_FLAVOR_DYNAMIC, MPI_WIN_FLAVOR_SHARED};
    const bool dynamic = flavour() == Flavour::dynamic;
    const Window window{flavour(), 48, {.disp_unit = 4}};
    EXPECT_EQ(int_attribute(window, MPI_WIN_CREATE_FLAVOR), flavours.at(static_cast<std::size_t>(flavour())));
    EXPECT_EQ(int_attribute(window, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
    EXPECT_EQ(int_attribute(window, MPI_WIN_DISP_UNIT), dynamic ? 1 : 4);
    EXPECT_EQ(*static_cast<MPI_Aint *>(attribute(window, MPI_WIN_SIZE)), dynamic ? 0 : 48);
    EXPECT_EQ(attribute(window, MPI_WIN_BASE), dynamic ? MPI_BOTTOM : window.local<char>().data());
}

TEST_P(Windows, MayHaveNoMemoryOnSomeRanks)
{
    const bool has_memory = rank_in(MPI_COMM_WORLD) % 2 == 1;
    const Window window{flavour(), has_memory ? sizeof(int) : 0};
    const std::vector<MPI_Aint> sizes = gather_from_all(static_cast<MPI_Aint>(window.bytes()), window.comm());
    const int amount = window.rank() + 1;
    int untouched = -1;
    {
        const Epoch epoch{window, Sync::lock_all};
        for (int target = 0; target < window.ranks(); ++target) {
            const int count = sizes[target] == 0 ? 0 : 1;
            const MPI_Aint at = window.at(target);
            MPI_Put(&amount, 0, MPI_INT, target, at, 0, MPI_INT, window.get());
            MPI_Get(&untouched, 0, MPI_INT, target, at, 0, MPI_INT, window.get());
            MPI_Accumulate(&amount, count, MPI_INT, target, at, count, MPI_INT, MPI_SUM, window.get());
        }
        MPI_Win_flush_all(window.get());
    }
    EXPECT_EQ(untouched, -1);
    EXPECT_EQ(window.load<int>(), has_memory ? Ints{window.ranks() * (window.ranks() + 1) / 2} : Ints{});
}

TEST_P(Windows, MayHaveNoMemoryAtAll)
{
    const Window window{flavour(), 0};
    int untouched = -1;
    for (const Sync sync : every_sync) {
        window.barrier();
        const Epoch epoch{window, sync};
        MPI_Get(&untouched, 0, MPI_INT, window.right(), 0, 0, MPI_INT, window.get());
    }
    EXPECT_EQ(untouched, -1);
}

TEST_P(Windows, WorkOnOneProcess)
{
    expect_rank_passes_right(Window{flavour(), sizeof(int), {.comm = MPI_COMM_SELF}});
}

TEST_P(Windows, WorkOnSplitAndReorderedCommunicators)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const Comm reversed = Comm::split(MPI_COMM_WORLD, 0, -rank);
    const Comm interleaved = Comm::split(MPI_COMM_WORLD, 0, rank % 2);
    const Comm same_parity = Comm::split(MPI_COMM_WORLD, rank % 2, -rank);
    const Comm uneven = Comm::split(MPI_COMM_WORLD, rank == 1 ? 0 : 1, rank);
    const Window world{flavour(), sizeof(int)};
    for (const Comm *comm : {&reversed, &interleaved, &same_parity, &uneven}) {
        expect_rank_passes_right(Window{flavour(), sizeof(int), {.comm = comm->get()}});
    }
    expect_rank_passes_right(world);
}

// Ranks agree once for each communicator, and a new one often has the address and number of the last.
TEST_P(Windows, WorkOnCommunicatorsThatTakeEachOthersPlace)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    for (int outsider = 0; outsider < size_of(MPI_COMM_WORLD); ++outsider) {
        const Comm comm = Comm::split(MPI_COMM_WORLD, rank == outsider ? 0 : 1, rank);
        for (int windows = rank == outsider ? 0 : 2; windows > 0; --windows) {
            expect_rank_passes_right(Window{flavour(), sizeof(int), {.comm = comm.get()}});
        }
    }
}

TEST(WindowLifetime, OutlastsItsCommunicator)
{
    int cell = -1;
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, Comm::split(MPI_COMM_WORLD, 0, 0).get(),
                   &win);
    const int rank = rank_in(MPI_COMM_WORLD);
    const int opposite = size_of(MPI_COMM_WORLD) - 1 - rank;
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, opposite, 0, 1, MPI_INT, win);
    MPI_Win_fence(0, win);
    EXPECT_EQ(cell, opposite);
    MPI_Win_free(&win);
}

// Rank 0 enters MPI_Win_free at once, and must go on serving the others' epochs.
TEST(WindowLifetime, FreeWaitsForOtherRanksEpochs)
{
    int cell = 0;
    const int one = 1;
    const int rank = rank_in(MPI_COMM_WORLD);
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    for (int round = 0; rank != 0 && round < 10; ++round) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_unlock(0, win);
    }
    MPI_Win_free(&win);
    EXPECT_EQ(cell, rank == 0 ? 10 * (size_of(MPI_COMM_WORLD) - 1) : 0);
}

TEST(WindowLifetime, OneOfTwoWindowsOverTheSameMemoryIsFreed)
{
    const Window outer{Flavour::allocate, 2 * sizeof(int)};
    const int seven = 7;
    MPI_Win inner = MPI_WIN_NULL;
    MPI_Win_create(&outer.local<int>()[1], sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &inner);
    MPI_Win_fence(0, inner);
    MPI_Put(&seven, 1, MPI_INT, outer.right(), 0, 1, MPI_INT, inner);
    MPI_Win_fence(0, inner);
    MPI_Win_free(&inner);
    expect_rank_passes_right(outer);
    EXPECT_EQ(outer.local<int>()[1], 7);
}

TEST(WindowLifetime, AHundredAreAliveAtOnceAndFreedOutOfOrder)
{
    constexpr int count = 100;
    std::vector<std::unique_ptr<Window>> windows;
    for (int i = 0; i < count; ++i) {
        windows.push_back(std::make_unique<Window>(every_flavour.at(i % every_flavour.size()), sizeof(int)));
        expect_rank_passes_right(*windows.back(), 500 + i);
    }
    for (int turn = 0; turn < count; ++turn) {
        const int i = turn * 37 % count;
        EXPECT_EQ(windows[i]->local<int>()[0], windows[i]->left() + 500 + i);
        windows[i].reset();
    }
}

FLAVOUR_SUITE_FOR(SizedWindows, Flavour::allocate, Flavour::create, Flavour::shared);

// The target's unit scales the displacement, and the target's size bounds it.
TEST_P(SizedWindows, EachRankHasItsOwnSizeAndUnit)
{
    const int ints_per_unit = 1 + rank_in(MPI_COMM_WORLD);
    const int units = 3 + 1000 * rank_in(MPI_COMM_WORLD);
    const int unit = ints_per_unit * static_cast<int>(sizeof(int));
    const Window window{flavour(), static_cast<std::size_t>(units) * unit, {.disp_unit = unit}};
    const int target = window.right();
    const MPI_Aint last = gather_from_all(units, window.comm())[target] - 1;
    const int seven = 7;
    int old = -1;
    {
        const Epoch epoch{window, Sync::fence};
        MPI_Put(&seven, 1, MPI_INT, target, last, 1, MPI_INT, window.get());
        MPI_Fetch_and_op(&seven, &old, MPI_INT, target, 1, MPI_SUM, window.get());
    }
    Ints expected(window.local<int>().size());
    expected[ints_per_unit] = 7;
    expected[expected.size() - ints_per_unit] = 7;
    EXPECT_EQ(difference(window.load<int>(), expected), "");
    EXPECT_EQ(old, 0);
}

TEST(Alignment, AllocatedMemorySuitsEveryType)
{
    const Window window{Flavour::allocate, 33 + 8 * static_cast<std::size_t>(rank_in(MPI_COMM_WORLD))};
    EXPECT_EQ(address_of(window.local<char>().data()) % alignof(std::max_align_t), 0U);
}

TEST(Alignment, FollowsTheHint)
{
    const std::size_t bytes = 33 + 8 * static_cast<std::size_t>(rank_in(MPI_COMM_WORLD));
    for (const int alignment : {256, 65536}) {
        const Hints hints{{"mpi_minimum_memory_alignment", std::to_string(alignment)},
                          {"alloc_shared_noncontig", "true"}};
        for (const Flavour flavour : {Flavour::allocate, Flavour::shared}) {
            const Window window{flavour, bytes, {.hints = hints}};
            EXPECT_EQ(address_of(window.local<char>().data()) % alignment, 0) << flavour;
            expect_rank_passes_right(window);
        }
    }
}

} // namespace
} // namespace nbx::test
