// Locks: exclusion, hand-over and fairness, and progress at a target that is busy with something else.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"

#include <thread>

namespace nbx::test {
namespace {

Epoch lock(const Window &window, Sync kind, int target)
{
    return {window, kind, {target}, {}};
}

FLAVOUR_SUITE(Locks);

TEST_P(Locks, ExclusiveMakesReadModifyWriteSafe)
{
    constexpr int rounds = 25;
    const Window window{flavour(), sizeof(int)};
    for (int round = 0; round < rounds * window.ranks(); ++round) {
        const int target = round % window.ranks();
        const Epoch epoch = lock(window, Sync::exclusive_lock, target);
        const Cell counter{window, target};
        counter.put(counter.get() + 1);
    }
    EXPECT_EQ(window.load<int>(), Ints{rounds * window.ranks()});
}

TEST_P(Locks, TheOwnersLockProtectsItsLoadsAndStores)
{
    constexpr int rounds = 30;
    const Window window{flavour(), sizeof(int)};
    const Cell counter{window, 0};
    for (int round = 0; round < rounds; ++round) {
        const Epoch epoch = lock(window, Sync::exclusive_lock, 0);
        if (window.rank() != 0) {
            counter.put(counter.get() + 1);
            continue;
        }
        const int seen = window.local<int>()[0];
        MPI_Win_flush(0, window.get()); // a chance to serve the others, which the lock must deny
        window.local<int>()[0] = seen + 1;
    }
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 0 ? rounds * window.ranks() : 0});
}

// Nothing is flushed, so each epoch's lock, data and unlock may travel together.
TEST_P(Locks, AReaderNeverSeesHalfOfAWritersEpoch)
{
    constexpr int half = 5000;
    const Window window{flavour(), sizeof(int) * 2 * half};
    for (int round = 1; round <= 20; ++round) {
        Ints values(window.local<int>().size(), 100 * round + window.rank());
        {
            const Epoch epoch = lock(window, Sync::exclusive_lock, 0);
            MPI_Put(values.data(), 1, MPI_INT, 0, window.at(0), 1, MPI_INT, window.get());
            MPI_Put(&values[1], 2 * half - 1, MPI_INT, 0, window.at(0, sizeof(int)), 2 * half - 1, MPI_INT,
                    window.get());
        }
        {
            const Epoch epoch = lock(window, round % 2 == 0 ? Sync::shared_lock : Sync::lock_all, 0);
            MPI_Get(values.data(), 2 * half, MPI_INT, 0, window.at(0), 2 * half, MPI_INT, window.get());
        }
        EXPECT_EQ(difference(values, Ints(values.size(), values[0])), "");
    }
}

TEST_P(Locks, SharedOnesAreHeldTogether)
{
    const Window window{flavour(), sizeof(int)};
    const Epoch epoch = lock(window, window.rank() % 2 == 0 ? Sync::shared_lock : Sync::lock_all, 0);
    const Cell arrivals{window, 0};
    arrivals.fetch_and(MPI_SUM, 1);
    window.barrier();
    EXPECT_EQ(arrivals.fetch_and(MPI_NO_OP), window.ranks());
}

TEST_P(Locks, SharedWaitsForTheExclusiveHolder)
{
    const Window window{flavour(), sizeof(int)};
    const Cell cell{window, 0};
    for (int round = 0; round < 20; ++round) {
        if (window.rank() == round % window.ranks()) {
            const Epoch epoch = lock(window, Sync::exclusive_lock, 0);
            cell.put(-5); // flushed, so the lock is certainly held
            window.barrier();
            cell.put(round + 100);
        } else {
            window.barrier();
            const Epoch epoch{window, Sync::lock_all};
            EXPECT_EQ(cell.get(), round + 100);
        }
        window.barrier();
    }
}

TEST_P(Locks, OneOriginHoldsDifferentKindsOnDifferentTargets)
{
    const Window window{flavour(), sizeof(int)};
    const Ints values = counting_from(50, window.ranks());
    if (window.rank() == 0) {
        for (int target = 0; target < window.ranks(); ++target) {
            MPI_Win_lock(target % 2 == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, target, 0, window.get());
        }
        for (int target = window.ranks() - 1; target >= 0; --target) {
            MPI_Put(&values[target], 1, MPI_INT, target, window.at(target), 1, MPI_INT, window.get());
            MPI_Win_unlock(target, window.get());
        }
    }
    EXPECT_EQ(window.load<int>(), Ints{50 + window.rank()});
}

TEST_P(Locks, EmptyEpochsLeaveNoLockBehind)
{
    const Window window{flavour(), sizeof(int)};
    for (const Sync kind : {Sync::exclusive_lock, Sync::shared_lock, Sync::lock_all}) {
        for (const bool flushed : {false, true}) {
            const Epoch epoch = lock(window, kind, 0);
            if (flushed) {
                MPI_Win_flush(0, window.get());
            }
        }
    }
    {
        const Epoch epoch = lock(window, Sync::exclusive_lock, 0);
        Cell{window, 0}.fetch_and(MPI_SUM, 1);
    }
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 0 ? window.ranks() : 0});
}

// The crowd keeps locking until it sees the loner's write, so the test ends only if the loner gets a turn.
void expect_a_turn_among(const Window &window, Sync crowd, Sync loner)
{
    const Cell flag{window, 0};
    const auto look = [&] {
        const Epoch epoch = lock(window, crowd, 0);
        return flag.get();
    };
    window.store(Ints{0});
    if (window.rank() == window.ranks() - 1) {
        window.barrier();
        const Epoch epoch = lock(window, loner, 0);
        flag.put(1);
        return;
    }
    int seen = look();
    EXPECT_EQ(seen, 0);
    window.barrier();
    while (seen == 0) {
        seen = look();
    }
    EXPECT_EQ(seen, 1);
}

TEST_P(Locks, NobodyStarves)
{
    const Window window{flavour(), sizeof(int)};
    expect_a_turn_among(window, Sync::shared_lock, Sync::exclusive_lock);
    expect_a_turn_among(window, Sync::exclusive_lock, Sync::shared_lock);
    expect_a_turn_among(window, Sync::exclusive_lock, Sync::exclusive_lock);
    expect_a_turn_among(window, Sync::lock_all, Sync::exclusive_lock);
    expect_a_turn_among(window, Sync::exclusive_lock, Sync::lock_all);
}

// Even ranks hold their own lock through MPI_Win_lock_all when the writers queue for it, and need each
// other's later.
TEST_P(Locks, LockAllPassesAWriterThatWaitsForAnotherLockAll)
{
    const Window window{flavour(), 2 * sizeof(int)};
    const int rank = window.rank();
    if (rank % 2 == 0) {
        const Epoch epoch{window, Sync::lock_all};
        window.barrier();
        std::this_thread::sleep_for(std::chrono::milliseconds{30});
        for (int other = 0; other < window.ranks(); other += 2) {
            Cell{window, other}.fetch_and(MPI_SUM, 1);
        }
    } else {
        window.barrier();
        const Epoch epoch{window, Sync::exclusive_lock, {rank - 1}, {}};
        Cell{window, rank - 1, 1}.put(7);
    }
    const Ints at_even_rank{(window.ranks() + 1) / 2, rank + 1 < window.ranks() ? 7 : 0};
    EXPECT_EQ(window.load<int>(), rank % 2 == 0 ? at_even_rank : Ints(2));
}

TEST_P(Locks, KeepTheirOrderAcrossWindows)
{
    constexpr int rounds = 30;
    const Window first{flavour(), sizeof(int)};
    const Window second{flavour(), sizeof(int)};
    const bool is_even = first.rank() % 2 == 0;
    for (int round = 0; round < rounds; ++round) {
        first.barrier();
        const Epoch outer{first, Sync::exclusive_lock, {0}, {}};
        const Epoch inner{second, Sync::exclusive_lock, {0}, {}};
        for (const Window *window : {is_even ? &first : &second, is_even ? &second : &first}) {
            const Cell cell{*window, 0};
            cell.put(cell.get() + 1);
        }
    }
    EXPECT_EQ(second.load<int>(), Ints{first.rank() == 0 ? rounds * first.ranks() : 0});
}

FLAVOUR_SUITE(Progress);

TEST_P(Progress, ATargetServesEpochsFromABarrierOrAReceive)
{
    const Window window{flavour(), sizeof(int)};
    const int last = window.ranks() - 1;
    const auto increment = [&] {
        const Epoch epoch{window, Sync::lock_all};
        return Cell{window, 0}.fetch_and(MPI_SUM, 1);
    };
    window.local<int>()[0] = 40;
    window.barrier();
    if (window.rank() == last) {
        EXPECT_EQ(increment(), 40);
    }
    window.barrier();
    if (window.rank() == last) {
        EXPECT_EQ(increment(), 41);
        notify(0, window.comm());
    } else if (window.rank() == 0) {
        await_notice(last, window.comm());
    }
}

// A token goes round the ring, and each rank waits for it by calling `poll` and nothing else.
template <class Poll>
void pass_token_while_polling(const Window &window, Poll poll)
{
    const Epoch epoch{window, Sync::lock_all};
    const Cell next{window, window.right()};
    if (window.rank() == 0) {
        next.fetch_and(MPI_SUM, 9);
    }
    int seen = 0;
    while (seen == 0) {
        seen = poll();
    }
    EXPECT_EQ(seen, 9);
    if (window.rank() != 0) {
        next.fetch_and(MPI_SUM, 9);
    }
}

TEST_P(Progress, PollingOwnMemoryWithNoOpLetsUpdatesIn)
{
    const Window window{flavour(), sizeof(int)};
    pass_token_while_polling(window, [&window, self = window.rank()] {
        int seen = 0;
        MPI_Fetch_and_op(nullptr, &seen, MPI_INT, self, window.at(self), MPI_NO_OP, window.get());
        MPI_Win_flush_local(self, window.get());
        return seen;
    });
}

TEST_P(Progress, PollingOwnMemoryWithSyncLetsUpdatesIn)
{
    const Window window{flavour(), sizeof(int)};
    pass_token_while_polling(window, [&window] {
        MPI_Win_sync(window.get());
        return window.local<int>()[0];
    });
}

TEST_P(Progress, FlushingOneWindowServesAnother)
{
    const Window first{flavour(), sizeof(int)};
    const Window second{flavour(), sizeof(int)};
    first.store(Ints{10 * first.rank()});
    second.store(Ints{10 * first.rank() + 1});
    const Epoch first_epoch{first, Sync::lock_all};
    const Epoch second_epoch{second, Sync::lock_all};
    for (int round = 0; round < 6 * (first.rank() + 1); ++round) {
        const int which = (round + first.rank()) % 2;
        const int target = (first.right() + round) % first.ranks();
        EXPECT_EQ(Cell(which == 0 ? first : second, target).get(), 10 * target + which);
    }
    first.barrier();
}

} // namespace
} // namespace nbx::test
