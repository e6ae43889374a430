// Fence, and post/start/complete/wait: who waits for whom, and how epochs follow each other.
#include "harness/datatypes.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"

namespace nbx::test {
namespace {

void put_int(const Window &window, const int &value, int target, std::size_t index = 0)
{
    MPI_Put(&value, 1, MPI_INT, target, window.at(target, index * sizeof(int)), 1, MPI_INT, window.get());
}

void add_to_right(const Window &window, const int &value)
{
    const int target = window.right();
    MPI_Accumulate(&value, 1, MPI_INT, target, window.at(target), 1, MPI_INT, MPI_SUM, window.get());
}

FLAVOUR_SUITE(Fence);

// No barrier separates the rounds, so a fast rank's next put must not land before the target's fence.
TEST_P(Fence, HoldsBackTheNextEpochUntilTheTargetIsReady)
{
    const Window window{flavour(), sizeof(int)};
    int &cell = window.local<int>()[0];
    for (int round = 1; round <= 30; ++round) {
        cell = -1;
        MPI_Win_fence(MPI_MODE_NOPRECEDE, window.get());
        put_int(window, round, window.right());
        MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOSUCCEED, window.get());
        EXPECT_EQ(cell, round);
    }
}

TEST_P(Fence, CompletesAPutBeforeAThirdRankGetsIt)
{
    const Window window{flavour(), sizeof(int)};
    const int holder = window.left(); // written by its own left neighbour
    MPI_Win_fence(0, window.get());
    for (int round = 1; round <= 20; ++round) {
        int got = 0;
        put_int(window, round, window.right());
        MPI_Win_fence(MPI_MODE_NOPUT, window.get());
        MPI_Get(&got, 1, MPI_INT, holder, window.at(holder), 1, MPI_INT, window.get());
        MPI_Win_fence(MPI_MODE_NOSTORE, window.get());
        EXPECT_EQ(got, round);
    }
}

TEST_P(Fence, MayHaveNothingToComplete)
{
    const Window window{flavour(), sizeof(int)};
    const int seven = 7;
    MPI_Win_fence(MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED, window.get());
    MPI_Win_fence(0, window.get());
    MPI_Win_fence(0, window.get());
    if (window.rank() == 0) {
        put_int(window, seven, window.right());
    }
    MPI_Win_fence(0, window.get());
    EXPECT_EQ(window.local<int>()[0], window.left() == 0 ? 7 : 0);
}

// A fence starts an epoch only if communication calls follow it.
TEST_P(Fence, GivesWayToLocksAndPscwAndComesBack)
{
    const Window window{flavour(), sizeof(int)};
    const Ints amounts{1, 10, 100, 1000, 10000};
    const int *amount = amounts.data();
    for (const Sync sync : {Sync::fence, Sync::exclusive_lock, Sync::fence, Sync::pscw, Sync::fence}) {
        window.barrier();
        const Epoch epoch{window, sync};
        add_to_right(window, *amount++);
    }
    EXPECT_EQ(window.local<int>()[0], 11111);
}

FLAVOUR_SUITE(Pscw);

TEST_P(Pscw, RepeatsWithShortLivedDatatypes)
{
    constexpr int count = 64;
    const Window window{flavour(), sizeof(int) * 2 * count};
    const int target = window.right();
    Ints expected(window.local<int>().size());
    for (int round = 1; round <= 40; ++round) {
        const Ints sent = counting_from(1000 * round, count);
        {
            const Epoch epoch{window, Sync::pscw};
            MPI_Put(sent.data(), count, MPI_INT, target, window.at(target), 1,
                    Datatypes{}.hvector(count, 1, 2 * sizeof(int), MPI_INT), window.get());
        }
        for (std::size_t i = 0; i < sent.size(); ++i) {
            expected[2 * i] = sent[i];
        }
        EXPECT_EQ(difference(Ints(window.local<int>().begin(), window.local<int>().end()), expected), "");
    }
}

// Rank 0 exposes to one origin at a time, while the others are already waiting to write the same cell.
TEST_P(Pscw, AnOriginWaitsForItsOwnPost)
{
    const Window window{flavour(), sizeof(int)};
    const int rank = window.rank();
    for (int round = 0; round < 5; ++round) {
        if (rank != 0) {
            MPI_Win_start(Group{window.comm(), {0}}.get(), 0, window.get());
            put_int(window, rank, 0);
            MPI_Win_complete(window.get());
            continue;
        }
        for (int origin = window.ranks() - 1; origin > 0; --origin) {
            window.local<int>()[0] = -1;
            MPI_Win_post(Group{window.comm(), {origin}}.get(), 0, window.get());
            MPI_Win_wait(window.get());
            EXPECT_EQ(window.local<int>()[0], origin);
        }
    }
}

// The origin may not have seen the post yet, which must not hold up its next epoch.
TEST_P(Pscw, ALockMayFollowCompleteAtOnce)
{
    const Window window{flavour(), sizeof(int)};
    for (int round = 1; round <= 20; ++round) {
        {
            const Epoch epoch{window, Sync::pscw};
            put_int(window, round, window.right());
        }
        const Epoch epoch{window, Sync::shared_lock};
    }
    EXPECT_EQ(window.load<int>(), Ints{20});
}

// Every target posts at once, so rank 0 hears from targets that only its later epochs name.
TEST_P(Pscw, APostMayArriveSeveralEpochsEarly)
{
    const Window window{flavour(), sizeof(int)};
    if (window.rank() != 0) {
        MPI_Win_post(Group{window.comm(), {0}}.get(), MPI_MODE_NOSTORE, window.get());
        window.barrier();
        MPI_Win_wait(window.get());
        EXPECT_EQ(window.local<int>()[0], window.rank());
        return;
    }
    window.barrier();
    for (int target = 1; target < window.ranks(); ++target) {
        MPI_Win_start(Group{window.comm(), {target}}.get(), 0, window.get());
        put_int(window, target, target);
        MPI_Win_complete(window.get());
    }
}

TEST_P(Pscw, TestIsFalseUntilTheOriginCompletes)
{
    const Window window{flavour(), sizeof(int)};
    const int nine = 9;
    int ended = 1;
    MPI_Win_post(Group{window.comm(), {window.left()}}.get(), 0, window.get());
    MPI_Win_start(Group{window.comm(), {window.right()}}.get(), 0, window.get());
    put_int(window, nine, window.right());
    MPI_Win_test(window.get(), &ended);
    EXPECT_EQ(ended, 0);
    window.barrier();
    MPI_Win_complete(window.get());
    while (ended == 0) {
        MPI_Win_test(window.get(), &ended);
    }
    EXPECT_EQ(window.local<int>()[0], 9);
}

TEST_P(Pscw, EpochsMayBeEmptyOrHaveEmptyGroups)
{
    const Window window{flavour(), sizeof(int)};
    const int nine = 9;
    for (int round = 0; round < 50; ++round) {
        const Epoch without_transfers{window, Sync::pscw};
    }
    MPI_Win_post(MPI_GROUP_EMPTY, MPI_MODE_NOPUT, window.get());
    MPI_Win_start(MPI_GROUP_EMPTY, 0, window.get());
    MPI_Win_complete(window.get());
    MPI_Win_wait(window.get());
    {
        const Epoch epoch{window, Sync::pscw};
        put_int(window, nine, window.right());
    }
    EXPECT_EQ(window.local<int>()[0], 9);
}

TEST_P(Pscw, GroupsMayComeFromAnotherCommunicator)
{
    const Comm reversed = Comm::split(MPI_COMM_WORLD, 0, -rank_in(MPI_COMM_WORLD));
    const Window window{flavour(), sizeof(int), {.comm = reversed.get()}};
    const Offsets world_ranks = gather_from_all(rank_in(MPI_COMM_WORLD), window.comm());
    const Group origins{MPI_COMM_WORLD, {static_cast<int>(world_ranks[window.left()])}};
    const Group targets{MPI_COMM_WORLD, {static_cast<int>(world_ranks[window.right()])}};
    const int mine = window.rank() + 1;
    MPI_Win_post(origins.get(), 0, window.get());
    MPI_Win_start(targets.get(), 0, window.get());
    put_int(window, mine, window.right());
    MPI_Win_complete(window.get());
    MPI_Win_wait(window.get());
    EXPECT_EQ(window.local<int>()[0], window.left() + 1);
}

} // namespace
} // namespace nbx::test
