// MPI_THREAD_MULTIPLE. Run with --thread-multiple.
#include "harness/cell.hpp"
#include "harness/datatypes.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/output.hpp"

#include <functional>
#include <thread>

namespace nbx::test {
namespace {

constexpr int threads = 3;

void in_threads(const std::function<void(int)> &work)
{
    int level = MPI_THREAD_SINGLE;
    MPI_Query_thread(&level);
    ASSERT_EQ(level, MPI_THREAD_MULTIPLE);
    std::array<std::jthread, threads> team;
    for (int thread = 0; thread < threads; ++thread) {
        team.at(thread) = std::jthread{work, thread};
    }
}

// Threads that make collective calls at the same time need a communicator each.
void in_threads_with_communicators(const std::function<void(int, MPI_Comm)> &work)
{
    std::array<MPI_Comm, threads> comms{};
    for (MPI_Comm &comm : comms) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    }
    in_threads([&](int thread) { work(thread, comms.at(thread)); });
    for (MPI_Comm &comm : comms) {
        MPI_Comm_free(&comm);
    }
}

FLAVOUR_SUITE(Threads);

TEST_P(Threads, ShareOneLockAllEpoch)
{
    constexpr int rounds = 20;
    const Window window{flavour(), (threads + 1) * sizeof(int)};
    {
        const Epoch epoch{window, Sync::lock_all};
        in_threads([&](int thread) {
            Cell(window, window.right(), thread).put(thread + 1);
            for (int round = 0; round < rounds * window.ranks(); ++round) {
                Cell(window, round % window.ranks(), threads).fetch_and(MPI_SUM, 1);
            }
        });
    }
    EXPECT_EQ(window.load<int>(), (Ints{1, 2, 3, threads * rounds * window.ranks()}));
}

// Rank 0's second lock first takes the rest of its MPI_Win_lock_all, and waits there for rank 1. Meanwhile
// another thread ends that epoch, after which no rank may stay locked or open to operations.
TEST_P(Threads, MayEndALockAllEpochThatAnotherIsStillTaking)
{
    using namespace std::chrono_literals;
    const Window first{flavour(), sizeof(int)};
    const Window second{flavour(), sizeof(int)};
    const bool is_loadable = flavour() == Flavour::allocate || flavour() == Flavour::shared;
    const bool holds_lock = first.rank() == 1 && !is_loadable; // or MPI_Win_lock_all itself would wait
    if (holds_lock) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, first.get());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (holds_lock) {
        std::this_thread::sleep_for(100ms);
        MPI_Win_unlock(1, first.get());
    } else if (first.rank() == 0) {
        MPI_Win_lock_all(0, first.get());
        const std::jthread other{[&] {
            std::this_thread::sleep_for(30ms);
            EXPECT_EQ(MPI_Win_unlock_all(first.get()), MPI_SUCCESS);
        }};
        EXPECT_EQ(MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, second.get()), MPI_SUCCESS);
        MPI_Win_unlock(0, second.get());
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const int value = 1;
    MPI_Win_set_errhandler(first.get(), MPI_ERRORS_RETURN);
    int error = MPI_SUCCESS;
    stderr_during([&] {
        error = MPI_Put(&value, 1, MPI_INT, first.right(), first.at(first.right()), 1, MPI_INT, first.get());
    });
    EXPECT_EQ(error, MPI_ERR_RMA_SYNC);
    EXPECT_EQ(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, first.right(), 0, first.get()), MPI_SUCCESS);
    Cell(first, first.right(), 0).put(1);
    MPI_Win_unlock(first.right(), first.get());
}

TEST_P(Threads, WaitForTheirOwnRequestsWithASharedDatatype)
{
    constexpr int count = 3000;
    const Window window{flavour(), sizeof(int) * threads * count};
    Datatypes types;
    MPI_Datatype interleaved = types.vector(count, 1, threads, MPI_INT);
    const int target = window.right();
    const Epoch epoch{window, Sync::shared_lock};
    in_threads([&](int thread) {
        const MPI_Aint at = window.at(target, thread * sizeof(int));
        for (int round = 0; round < 10; ++round) {
            const Ints sent = counting_from(100 * round + thread, count);
            Ints got(count);
            MPI_Request request = MPI_REQUEST_NULL;
            MPI_Rput(sent.data(), count, MPI_INT, target, at, 1, interleaved, window.get(), &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            MPI_Win_flush_all(window.get());
            MPI_Rget(got.data(), count, MPI_INT, target, at, 1, interleaved, window.get(), &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            EXPECT_EQ(difference(got, sent), "");
        }
    });
}

TEST_P(Threads, ShareOneFenceEpoch)
{
    constexpr int count = 300;
    const Window window{flavour(), count * sizeof(int)};
    const Ints values = counting_from(1, count);
    const int target = window.right();
    {
        const Epoch epoch{window, Sync::fence};
        in_threads([&](int thread) {
            for (int i = thread; i < count; i += threads) {
                MPI_Put(&values[i], 1, MPI_INT, target, window.at(target, i * sizeof(int)), 1, MPI_INT,
                        window.get());
            }
        });
    }
    EXPECT_EQ(difference(window.load<int>(), values), "");
}

// A thread that waits for a lock must not keep its siblings from releasing theirs.
TEST_P(Threads, LockADifferentTargetEach)
{
    constexpr int rounds = 15;
    const Window window{flavour(), sizeof(int)};
    in_threads([&](int target) {
        for (int round = 0; target < window.ranks() && round < rounds; ++round) {
            const Epoch epoch{window, Sync::exclusive_lock, {target}, {}};
            const Cell counter{window, target};
            counter.put(counter.get() + 1);
        }
    });
    EXPECT_EQ(window.load<int>(), Ints{window.rank() < threads ? rounds * window.ranks() : 0});
}

TEST_P(Threads, CreateAndUseAWindowEach)
{
    in_threads_with_communicators([](int thread, MPI_Comm comm) {
        for (int generation = 0; generation < 2; ++generation) {
            const Window window{flavour(), sizeof(int), {.comm = comm}};
            const int target = window.right();
            const int amount = thread + 1;
            for (const Sync sync : {Sync::asserted_fence, Sync::pscw, Sync::exclusive_lock, Sync::lock_all}) {
                window.barrier();
                const Epoch epoch{window, sync};
                MPI_Accumulate(&amount, 1, MPI_INT, target, window.at(target), 1, MPI_INT, MPI_SUM,
                               window.get());
            }
            EXPECT_EQ(window.load<int>(), Ints{4 * amount});
        }
    });
}

TEST(ThreadsAttach, WhileOthersTransfer)
{
    const Window window{Flavour::dynamic, 0};
    const int target = window.right();
    const Epoch epoch{window, Sync::lock_all};
    in_threads_with_communicators([&](int thread, MPI_Comm comm) {
        for (int round = 1; round <= 10; ++round) {
            int cell = 0;
            const int value = 100 * thread + round;
            MPI_Win_attach(window.get(), &cell, sizeof cell);
            const MPI_Aint theirs = gather_from_all(address_of(&cell), comm)[target];
            MPI_Put(&value, 1, MPI_INT, target, theirs, 1, MPI_INT, window.get());
            MPI_Win_flush(target, window.get());
            MPI_Barrier(comm);
            MPI_Win_sync(window.get());
            EXPECT_EQ(cell, value);
            MPI_Win_detach(window.get(), &cell);
        }
    });
}

} // namespace
} // namespace nbx::test
