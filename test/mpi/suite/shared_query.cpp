// MPI_Win_shared_query, and loads and stores through the addresses that it gives.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"

namespace nbx::test {
namespace {

struct Segment {
    MPI_Aint bytes = -1;
    int disp_unit = -1;
    int *base = nullptr;
};

Segment query(const Window &window, int rank)
{
    Segment segment;
    MPI_Win_shared_query(window.get(), rank, &segment.bytes, &segment.disp_unit,
                         static_cast<void *>(&segment.base));
    return segment;
}

void make_stores_visible(const Window &window)
{
    MPI_Win_sync(window.get());
    window.barrier();
    MPI_Win_sync(window.get());
}

int rank_on_host()
{
    return rank_in(Comm::same_host(MPI_COMM_WORLD).get());
}

TEST(SharedWindow, GivesALoneProcessItsOwnSegment)
{
    const Window window{Flavour::shared, sizeof(int), {.comm = MPI_COMM_SELF, .disp_unit = 2}};
    const Segment segment = query(window, 0);
    EXPECT_EQ(segment.base, window.local<int>().data());
    EXPECT_EQ(segment.bytes, 4);
    EXPECT_EQ(segment.disp_unit, 2);
}

// Rank r has r ints, so rank 0 is empty and MPI_PROC_NULL stands for rank 1.
TEST(SharedWindow, SegmentsFollowEachOtherInRankOrder)
{
    const int mine = rank_on_host();
    const Window window{Flavour::shared, mine * sizeof(int), {.disp_unit = mine + 1}};
    window.store(Ints(mine, 30 + mine));
    const Epoch epoch{window, Sync::unchecked_lock_all};
    EXPECT_EQ(query(window, 0).bytes, 0);
    const int *next = query(window, MPI_PROC_NULL).base;
    for (int rank = 1; rank < window.ranks(); next += rank++) {
        const Segment segment = query(window, rank);
        EXPECT_EQ(segment.base, next);
        EXPECT_EQ(segment.bytes, 4 * rank);
        EXPECT_EQ(segment.disp_unit, rank + 1);
        EXPECT_EQ(Ints(segment.base, segment.base + rank), Ints(rank, 30 + rank));
    }
}

TEST(SharedWindow, WithNoMemoryAnswersProcNullWithSizeZero)
{
    EXPECT_EQ(query(Window{Flavour::shared, 0}, MPI_PROC_NULL).bytes, 0);
}

TEST(SharedWindow, AnEmptyPartThatMayLieApartHasNoAddress)
{
    const Window window{
        Flavour::shared, rank_on_host() % 2 * sizeof(int), {.hints = {{"alloc_shared_noncontig", "true"}}}};
    EXPECT_EQ(query(window, 0).base, nullptr);
}

TEST(SharedWindow, StoresAndPutsMeetInTheSameMemory)
{
    for (const char *noncontiguous : {"false", "true"}) {
        const Window window{
            Flavour::shared, 2 * sizeof(int), {.hints = {{"alloc_shared_noncontig", noncontiguous}}}};
        const Epoch epoch{window, Sync::lock_all};
        const int target = window.right();
        int *const theirs = query(window, target).base;
        const int mine = 10 + window.rank();
        theirs[0] = mine;
        MPI_Put(&mine, 1, MPI_INT, target, sizeof(int), 1, MPI_INT, window.get());
        MPI_Win_flush(target, window.get());
        make_stores_visible(window);
        EXPECT_EQ(theirs[1], mine);
        EXPECT_EQ(window.local<int>()[0], 10 + window.left());
    }
}

// The lock is all that guards these loads and stores, so it cannot be taken lazily.
TEST(SharedWindow, AnExclusiveLockGuardsDirectAccess)
{
    constexpr int rounds = 200;
    const Window window{Flavour::shared, sizeof(int)};
    int *const counter = query(window, 0).base;
    for (int round = 0; round < rounds; ++round) {
        const Epoch epoch{window, Sync::exclusive_lock, {0}, {}};
        const int seen = *counter;
        MPI_Win_sync(window.get());
        *counter = seen + 1;
    }
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 0 ? rounds * window.ranks() : 0});
}

FLAVOUR_SUITE_FOR(OrdinaryWindow, Flavour::allocate, Flavour::create);

// MPI 4.1 allows the query here. Size 0 says that the memory cannot be reached by loads and stores.
TEST_P(OrdinaryWindow, GivesThePeersMemoryOrSizeZero)
{
    const Window window{flavour(), sizeof(int)};
    window.store(Ints{70 + window.rank()});
    const Epoch epoch{window, Sync::lock_all};
    for (int rank = 0; rank < window.ranks(); ++rank) {
        const Segment segment = query(window, rank);
        EXPECT_TRUE(segment.bytes == 0 || (segment.bytes == 4 && *segment.base == 70 + rank))
            << "rank " << rank << " has " << segment.bytes << " bytes";
    }
}

} // namespace
} // namespace nbx::test
