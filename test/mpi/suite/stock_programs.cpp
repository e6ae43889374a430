// Unusual programs that Open MPI's own components run, and so nbx must too.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/pages.hpp"

#include <cstring>
#include <thread>

namespace nbx::test {
namespace {

// Long enough for every protocol.
constexpr int long_count = 100'000;

TEST(StockProgram, UsesAWindowAtBottom)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const int right = (rank + 1) % size_of(MPI_COMM_WORLD);
    Ints memory(long_count);
    const MPI_Aint start = address_of(memory.data());
    const MPI_Aint theirs = gather_from_all(start, MPI_COMM_WORLD)[right];
    MPI_Win win = MPI_WIN_NULL;
    MPI_Win_create(MPI_BOTTOM, start + long_count * MPI_Aint{sizeof(int)}, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &win);
    const Ints sent = counting_from(right, long_count);
    MPI_Win_fence(0, win);
    MPI_Put(sent.data(), long_count, MPI_INT, right, theirs, long_count, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Win_free(&win);
    EXPECT_EQ(memory, counting_from(rank, long_count));
}

void expect_readable(MPI_Win win, int target, MPI_Aint start)
{
    Ints fetched(long_count);
    int last = -1;
    MPI_Get(fetched.data(), long_count, MPI_INT, target, start, long_count, MPI_INT, win);
    MPI_Fetch_and_op(nullptr, &last, MPI_INT, target, start + (long_count - 1) * MPI_Aint{sizeof(int)},
                     MPI_NO_OP, win);
    MPI_Win_flush(target, win);
    EXPECT_EQ(fetched, counting_from(target, long_count));
    EXPECT_EQ(last, target + long_count - 1);
}

TEST(StockProgram, ReadsReadOnlyMemoryAtomically)
{
    constexpr std::size_t bytes = long_count * sizeof(int);
    const int rank = rank_in(MPI_COMM_WORLD);
    const int right = (rank + 1) % size_of(MPI_COMM_WORLD);
    const Pages table{bytes};
    std::memcpy(table.as<int>(), counting_from(rank, long_count).data(), bytes);
    ASSERT_EQ(mprotect(table.as<int>(), bytes, PROT_READ), 0);
    for (const char *by_ucx : {"false", "true"}) {
        const Info info{{{"acc_single_intrinsic", by_ucx}}};
        MPI_Win created = MPI_WIN_NULL;
        MPI_Win dynamic = MPI_WIN_NULL;
        MPI_Win_create(table.as<int>(), bytes, 1, info.get(), MPI_COMM_WORLD, &created);
        MPI_Win_create_dynamic(info.get(), MPI_COMM_WORLD, &dynamic);
        MPI_Win_attach(dynamic, table.as<int>(), bytes);
        const auto starts = gather_from_all(address_of(table.as<int>()), MPI_COMM_WORLD);
        for (MPI_Win win : {created, dynamic}) {
            MPI_Win_lock_all(0, win);
            for (const int target : {rank, right}) {
                expect_readable(win, target, win == dynamic ? starts[target] : 0);
            }
            MPI_Win_unlock_all(win);
            MPI_Win_free(&win);
        }
    }
}

FLAVOUR_SUITE(StockPrograms);

TEST_P(StockPrograms, FindRequestsCompleteAfterAFlush)
{
    const Window window{flavour(), long_count * sizeof(int)};
    window.store(counting_from(window.rank(), long_count));
    const int target = window.right();
    const Epoch epoch{window, Sync::lock_all};
    for (const int count : {1, long_count}) {
        Ints fetched(count);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Rget(fetched.data(), count, MPI_INT, target, window.at(target), count, MPI_INT, window.get(),
                 &request);
        MPI_Win_flush_local(target, window.get());
        // Unlike MPI_Test, this looks only before it makes progress.
        int complete = 0;
        int index = 0;
        MPI_Testsome(1, &request, &complete, &index, MPI_STATUSES_IGNORE);
        EXPECT_EQ(complete, 1);
        EXPECT_EQ(fetched, counting_from(target, count));
    }
}

TEST_P(StockPrograms, FreeRequestsInsteadOfWaiting)
{
    const Window window{flavour(), long_count * sizeof(int)};
    window.store(counting_from(window.rank(), long_count));
    const int target = window.right();
    const Epoch epoch{window, Sync::lock_all};
    for (const int count : {1, long_count}) {
        Ints fetched(count);
        std::array<MPI_Request, 2> requests{};
        MPI_Rget(fetched.data(), count, MPI_INT, target, window.at(target), count, MPI_INT, window.get(),
                 &requests.front());
        EXPECT_EQ(MPI_Request_free(&requests.front()), MPI_SUCCESS);
        MPI_Win_flush(target, window.get());
        EXPECT_EQ(fetched, counting_from(target, count));
        MPI_Rget(fetched.data(), count, MPI_INT, target, window.at(target), count, MPI_INT, window.get(),
                 &requests.back());
        MPI_Win_flush(target, window.get());
        EXPECT_EQ(MPI_Request_free(&requests.back()), MPI_SUCCESS);
    }
}

// The flag is set only after a synchronous send, which needs the poller's progress.
TEST_P(StockPrograms, PollWithRequestsAlone)
{
    const Window window{flavour(), sizeof(int)};
    const Epoch epoch{window, Sync::lock_all};
    if (window.rank() == 0 && window.ranks() > 1) {
        MPI_Request receive = MPI_REQUEST_NULL;
        MPI_Irecv(nullptr, 0, MPI_INT, 1, 0, window.comm(), &receive);
        Cell{window, 0}.fetch_and(MPI_REPLACE, 1);
        for (int flag = 0; flag != 2;) {
            MPI_Request poll = MPI_REQUEST_NULL;
            MPI_Rget_accumulate(nullptr, 0, MPI_INT, &flag, 1, MPI_INT, 0, window.at(0), 1, MPI_INT,
                                MPI_NO_OP, window.get(), &poll);
            MPI_Wait(&poll, MPI_STATUS_IGNORE);
        }
        EXPECT_EQ(MPI_Wait(&receive, MPI_STATUS_IGNORE), MPI_SUCCESS);
    } else if (window.rank() == 1) {
        while (Cell{window, 0}.fetch_and(MPI_NO_OP) != 1) {
        }
        MPI_Ssend(nullptr, 0, MPI_INT, 0, 0, window.comm());
        EXPECT_EQ(Cell(window, 0).fetch_and(MPI_REPLACE, 2), 1);
    }
}

// Everyone locks `first` before `second`. If the reader's MPI_Win_lock_all left its lock for later, it would
// get `second` first, and the two ranks would wait for each other.
TEST_P(StockPrograms, UseLockAllInAFixedLockOrder)
{
    const Window first{flavour(), sizeof(int)};
    const Window second{flavour(), sizeof(int)};
    const int reader = first.ranks() - 1;
    for (const Sync inner : {Sync::shared_lock, Sync::lock_all}) {
        const int value = static_cast<int>(inner);
        first.barrier();
        if (first.rank() == 0 && reader != 0) {
            const Epoch outer{first, Sync::exclusive_lock, {0}, {}};
            Cell{first, 0}.put(value);
            notify(reader, first.comm());
            std::this_thread::sleep_for(std::chrono::milliseconds{20}); // gives a wrong order its chance
            const Epoch epoch{second, Sync::exclusive_lock, {0}, {}};
            Cell{second, 0}.put(value);
        } else if (first.rank() == reader && reader != 0) {
            await_notice(0, first.comm());
            const Epoch outer{first, Sync::lock_all};
            const Epoch epoch{second, inner, {0}, {}};
            EXPECT_EQ(Cell(second, 0).get(), value);
            EXPECT_EQ(Cell(first, 0).get(), value);
        }
    }
}

// The rest break MPI's rules without harm. Under a handler that returns, wrong_synchronisation.cpp expects
// errors.

TEST_P(StockPrograms, LockAfterPromisingNoLocks)
{
    const Window window{flavour(), sizeof(int), {.hints = {{"no_locks", "true"}}}};
    for (const Sync sync :
         {Sync::exclusive_lock, Sync::lock_all, Sync::unchecked_lock, Sync::unchecked_lock_all}) {
        const bool takes_no_lock = sync == Sync::unchecked_lock || sync == Sync::unchecked_lock_all;
        MPI_Win_set_errhandler(window.get(), takes_no_lock ? MPI_ERRORS_RETURN : MPI_ERRORS_ARE_FATAL);
        const Epoch epoch{window, sync};
        Cell{window, window.right()}.fetch_and(MPI_SUM, 1);
    }
    MPI_Win_set_errhandler(window.get(), MPI_ERRORS_ARE_FATAL);
    EXPECT_EQ(window.load<int>(), Ints{4});
}

TEST_P(StockPrograms, FlushInAnActiveTargetEpoch)
{
    const Window window{flavour(), sizeof(int)};
    MPI_Win_flush_all(window.get());
    for (const Sync sync : {Sync::fence, Sync::pscw}) {
        const Epoch epoch{window, sync};
        const Cell cell{window, window.right()};
        cell.put(1 + static_cast<int>(sync));
        EXPECT_EQ(cell.get(), 1 + static_cast<int>(sync));
    }
}

TEST_P(StockPrograms, UseAFenceAsABarrierUnderLockAll)
{
    const Window window{flavour(), sizeof(int)};
    const Epoch epoch{window, Sync::lock_all};
    const int value = 5;
    MPI_Put(&value, 1, MPI_INT, window.right(), window.at(window.right()), 1, MPI_INT, window.get());
    MPI_Win_fence(0, window.get());
    EXPECT_EQ(Cell(window, window.rank()).get(), value);
}

TEST_P(StockPrograms, LockWithoutClosingTheFence)
{
    const Window window{flavour(), sizeof(int)};
    const int value = 5;
    MPI_Win_fence(0, window.get());
    MPI_Put(&value, 1, MPI_INT, window.right(), window.at(window.right()), 1, MPI_INT, window.get());
    const Epoch epoch{window, Sync::shared_lock};
    EXPECT_EQ(Cell(window, window.right()).get(), value);
}

TEST(StockProgram, AttachesTwiceAndDetachesTooOften)
{
    const Window window{Flavour::dynamic, sizeof(int)};
    int other = 0;
    MPI_Win_attach(window.get(), window.local<int>().data(), sizeof(int));
    MPI_Win_detach(window.get(), window.local<int>().data());
    MPI_Win_detach(window.get(), &other);
    window.barrier();
    const Epoch epoch{window, Sync::shared_lock};
    EXPECT_EQ(Cell(window, window.right()).fetch_and(MPI_SUM, 1), 0);
}

} // namespace
} // namespace nbx::test
