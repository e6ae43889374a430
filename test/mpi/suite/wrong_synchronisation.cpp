// Calls that the window's epochs do not allow: MPI_ERR_RMA_SYNC.
#include "harness/epoch.hpp"
#include "suite/refusal.hpp"

#include <algorithm>

namespace nbx::test {
namespace {

void expect_out_of_turn(const GuardedWindow &window, const char *function, const std::function<int()> &call,
                        const Offsets &numbers = {})
{
    window.expect({MPI_ERR_RMA_SYNC, function, numbers}, call);
}

void expect_no_access(const GuardedWindow &window, int target)
{
    for (const Call call : every_call) {
        window.expect(MPI_ERR_RMA_SYNC, GuardedWindow::ints(call, target, window.at(target)), {target});
    }
}

FLAVOUR_SUITE(WrongSynchronisation);

TEST_P(WrongSynchronisation, TransferBeforeAnyEpoch)
{
    const GuardedWindow window{flavour()};
    expect_no_access(window, window.right());
    expect_no_access(window, window.rank());
}

TEST_P(WrongSynchronisation, TransferAfterTheEpochHasEnded)
{
    const GuardedWindow window{flavour()};
    const int target = window.right();
    for (const Sync sync : {Sync::asserted_fence, Sync::pscw, Sync::exclusive_lock, Sync::lock_all}) {
        SCOPED_TRACE(sync);
        int fetched = 0;
        {
            const Epoch epoch{window, sync};
            MPI_Get(&fetched, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window.get());
        }
        expect_no_access(window, target);
        window.barrier();
    }
}

TEST_P(WrongSynchronisation, TransferToARankOutsideTheEpoch)
{
    const GuardedWindow window{flavour()};
    for (const Sync sync : {Sync::pscw, Sync::shared_lock}) {
        SCOPED_TRACE(sync);
        window.barrier();
        const Ints right = window.ranks() > 1 ? Ints{window.right()} : Ints{};
        const Ints left = window.ranks() > 1 ? Ints{window.left()} : Ints{};
        const Epoch towards_the_right{window, sync, right, left};
        expect_no_access(window, window.rank());
    }
}

TEST_P(WrongSynchronisation, UnlockWithoutLock)
{
    const GuardedWindow window{flavour()};
    MPI_Win win = window.get();
    const int target = window.right();
    const auto unlock = [&] { return MPI_Win_unlock(target, win); };
    const auto unlock_all = [&] { return MPI_Win_unlock_all(win); };
    expect_out_of_turn(window, "MPI_Win_unlock", unlock, {target});
    expect_out_of_turn(window, "MPI_Win_unlock_all", unlock_all);

    EXPECT_EQ(MPI_Win_lock_all(0, win), MPI_SUCCESS);
    expect_out_of_turn(window, "MPI_Win_unlock", unlock, {target});
    EXPECT_EQ(unlock_all(), MPI_SUCCESS);

    EXPECT_EQ(MPI_Win_lock(MPI_LOCK_SHARED, target, 0, win), MPI_SUCCESS);
    expect_out_of_turn(window, "MPI_Win_unlock_all", unlock_all);
    EXPECT_EQ(unlock(), MPI_SUCCESS);
}

TEST_P(WrongSynchronisation, LockInsideAnotherAccessEpoch)
{
    const GuardedWindow window{flavour()};
    const int target = window.right();
    for (const Sync sync : {Sync::exclusive_lock, Sync::shared_lock, Sync::lock_all, Sync::pscw}) {
        SCOPED_TRACE(sync);
        window.barrier();
        const Epoch epoch{window, sync};
        expect_out_of_turn(
            window, "MPI_Win_lock", [&] { return MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window.get()); },
            sync == Sync::exclusive_lock || sync == Sync::shared_lock ? Offsets{target} : Offsets{});
        expect_out_of_turn(window, "MPI_Win_lock_all", [&] { return MPI_Win_lock_all(0, window.get()); });
    }
}

TEST_P(WrongSynchronisation, FlushWithoutLock)
{
    const GuardedWindow window{flavour()};
    MPI_Win win = window.get();
    const int self = window.rank();
    const auto expect_no_flush_of_self = [&] {
        expect_out_of_turn(window, "MPI_Win_flush", [&] { return MPI_Win_flush(self, win); }, {self});
        expect_out_of_turn(window, "MPI_Win_flush_local", [&] { return MPI_Win_flush_local(self, win); },
                           {self});
    };
    expect_no_flush_of_self();
    expect_out_of_turn(window, "MPI_Win_flush_all", [&] { return MPI_Win_flush_all(win); });
    expect_out_of_turn(window, "MPI_Win_flush_local_all", [&] { return MPI_Win_flush_local_all(win); });
    const Epoch towards_the_right{
        window, Sync::shared_lock, window.ranks() > 1 ? Ints{window.right()} : Ints{}, {}};
    expect_no_flush_of_self();
}

TEST_P(WrongSynchronisation, CompleteWithoutStartAndWaitWithoutPost)
{
    const GuardedWindow window{flavour()};
    int ended = 0;
    expect_out_of_turn(window, "MPI_Win_complete", [&] { return MPI_Win_complete(window.get()); });
    expect_out_of_turn(window, "MPI_Win_wait", [&] { return MPI_Win_wait(window.get()); });
    expect_out_of_turn(window, "MPI_Win_test", [&] { return MPI_Win_test(window.get(), &ended); });
}

TEST_P(WrongSynchronisation, PostOrStartTwice)
{
    const GuardedWindow window{flavour()};
    const Group self{window.comm(), {window.rank()}};
    const Epoch epoch{window, Sync::pscw};
    expect_out_of_turn(window, "MPI_Win_post", [&] { return MPI_Win_post(self.get(), 0, window.get()); });
    expect_out_of_turn(window, "MPI_Win_start", [&] { return MPI_Win_start(self.get(), 0, window.get()); });
}

TEST_P(WrongSynchronisation, FenceOrFreeInsideAnotherEpoch)
{
    const GuardedWindow window{flavour()};
    MPI_Win win = window.get();
    for (const Sync sync : {Sync::shared_lock, Sync::lock_all, Sync::pscw}) {
        SCOPED_TRACE(sync);
        window.barrier();
        const Epoch epoch{window, sync};
        expect_out_of_turn(window, "MPI_Win_fence", [&] { return MPI_Win_fence(0, win); });
        expect_out_of_turn(window, "MPI_Win_free", [&] { return MPI_Win_free(&win); });
        EXPECT_EQ(win, window.get());
    }
}

TEST_P(WrongSynchronisation, LockAfterPromisingNoLocks)
{
    const GuardedWindow window{flavour(), {.hints = {{"no_locks", "true"}}}};
    MPI_Win win = window.get();
    expect_out_of_turn(window, "MPI_Win_lock",
                       [&] { return MPI_Win_lock(MPI_LOCK_SHARED, window.right(), 0, win); });
    expect_out_of_turn(window, "MPI_Win_lock_all", [&] { return MPI_Win_lock_all(0, win); });
}

TEST(WrongCallInALoop, IsReportedOnce)
{
    const GuardedWindow window{Flavour::create};
    const std::string printed = stderr_during([&] {
        MPI_Win_complete(window.get());
        MPI_Win_wait(window.get());
    });
    const std::string repeated = stderr_during([&] {
        for (int round = 0; round < 3; ++round) {
            MPI_Win_complete(window.get());
        }
    });
    EXPECT_EQ(std::count(repeated.begin(), repeated.end(), '\n'), 1) << repeated << "after\n" << printed;
}

} // namespace
} // namespace nbx::test
