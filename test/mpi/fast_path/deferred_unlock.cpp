// osc_nbx_defer_unlock=1, with pml/nbx, on two ranks that reach each other by messages. DeferredOnOneHost*
// needs one host.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/helper_thread.hpp"
#include "harness/stopping.hpp"

#include <array>
#include <chrono>

namespace nbx::test {
namespace {

void write_in_own_epoch(const Window &window, int rank, int value, int lock_type = MPI_LOCK_EXCLUSIVE)
{
    MPI_Win_lock(lock_type, rank, 0, window.get());
    MPI_Accumulate(&value, 1, MPI_INT, rank, window.at(rank), 1, MPI_INT, MPI_REPLACE, window.get());
    MPI_Win_unlock(rank, window.get());
}

int peek(const Window &window)
{
    return *static_cast<const volatile int *>(window.local<int>().data());
}

void make_progress()
{
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
}

// Rank 1 holds its own lock, so rank 0's epoch cannot have run. Whatever rank 0 does next, rank 1 must not
// notice it.
void expect_nothing_overtakes(const std::function<void()> &tell, const std::function<bool()> &has_heard)
{
    const Window window{Flavour::create, sizeof(int)};
    if (window.rank() == 0) {
        await_notice(1, window.comm());
        write_in_own_epoch(window, 1, 5);
        tell();
        return;
    }
    {
        const Epoch own{window, Sync::exclusive_lock, {1}, {}};
        notify(0, window.comm());
        const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds{30};
        while (std::chrono::steady_clock::now() < end) {
            ASSERT_FALSE(has_heard());
        }
    }
    while (!has_heard()) {
    }
    EXPECT_EQ(peek(window), 5);
}

constexpr int tag = 77;

bool is_complete(MPI_Request &request)
{
    int flag = 0;
    MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    return flag != 0;
}

void expect_no_message_overtakes(const std::function<void()> &send)
{
    MPI_Request receive = MPI_REQUEST_NULL;
    if (rank_in(MPI_COMM_WORLD) == 1) {
        MPI_Irecv(nullptr, 0, MPI_INT, 0, tag, MPI_COMM_WORLD, &receive);
    }
    expect_nothing_overtakes(send, [&] { return is_complete(receive); });
}

TEST(Deferred, CompletesBeforeEveryKindOfSend)
{
    MPI_Request request = MPI_REQUEST_NULL;
    expect_no_message_overtakes([] { MPI_Send(nullptr, 0, MPI_INT, 1, tag, MPI_COMM_WORLD); });
    expect_no_message_overtakes([&] {
        MPI_Isend(nullptr, 0, MPI_INT, 1, tag, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    MPI_Send_init(nullptr, 0, MPI_INT, 1, tag, MPI_COMM_WORLD, &request);
    expect_no_message_overtakes([&] {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    });
    MPI_Request_free(&request);
}

TEST(Deferred, CompletesBeforeAReceiveThatTheSenderCanSee)
{
    MPI_Request send = MPI_REQUEST_NULL;
    if (rank_in(MPI_COMM_WORLD) == 1) {
        MPI_Issend(nullptr, 0, MPI_INT, 0, tag, MPI_COMM_WORLD, &send);
    }
    expect_nothing_overtakes([] { MPI_Recv(nullptr, 0, MPI_INT, 1, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE); },
                             [&] { return is_complete(send); });
}

TEST(Deferred, CompletesBeforeAnEpochOnAnotherWindow)
{
    const Window flag{Flavour::create, sizeof(int)};
    expect_nothing_overtakes([&] { write_in_own_epoch(flag, 1, 1); },
                             [&] { return make_progress(), peek(flag) == 1; });
}

TEST(Deferred, IsNotOvertakenInAnEpochThatWasOpenAlready)
{
    for (const bool has_used_it : {false, true}) {
        const Window flag{Flavour::create, sizeof(int)};
        const Epoch open{flag, Sync::unchecked_lock_all};
        if (has_used_it) {
            Cell{flag, flag.right()}.fetch_and(MPI_NO_OP);
        }
        expect_nothing_overtakes(
            [&] {
                Cell{flag, 1}.fetch_and(MPI_REPLACE, 1);
            },
            [&] { return make_progress(), peek(flag) == 1; });
    }
}

TEST(Deferred, IsSeenByTheOriginsOwnLaterReads)
{
    const Window window{Flavour::create, sizeof(int)};
    for (int value = 1; value < 9; ++value) {
        write_in_own_epoch(window, window.right(), value,
                           value % 2 == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE);
        const Epoch epoch{window,
                          std::array{Sync::exclusive_lock, Sync::shared_lock, Sync::lock_all}[value % 3]};
        EXPECT_EQ((Cell{window, window.right()}.get()), value);
    }
}

TEST(Deferred, IsNotUsedWhereTheProgramCanLoad)
{
    const Window window{Flavour::create, sizeof(int)};
    write_in_own_epoch(window, window.rank(), 5);
    EXPECT_EQ(peek(window), 5);
}

// Neither rank makes an MPI call while it waits.
TEST(Deferred, CompletesWithoutAnotherCall)
{
    const Window window{Flavour::create, sizeof(int)};
    for (int value = 1; value <= 4; ++value) {
        if (window.rank() == value % 2) {
            write_in_own_epoch(window, window.right(), value);
        }
        while (window.rank() != value % 2 && peek(window) != value) {
            std::this_thread::yield();
        }
    }
    EXPECT_EQ(peek(window), window.rank() == 0 ? 3 : 4);
}

// The first unlock is not waited for, so the empty epoch's is deferred. The progress thread polls until that
// has been acked, which takes a wake-up.
TEST(Deferred, AnEmptyEpochWakesATargetThatComputes)
{
    const Window window{Flavour::create, sizeof(int)};
    const int value = 1;
    while_outside_mpi(window.comm(), [&] {
        {
            const Epoch flushed{window, Sync::exclusive_lock, {1}, {}};
            MPI_Accumulate(&value, 1, MPI_INT, 1, window.at(1), 1, MPI_INT, MPI_REPLACE, window.get());
            MPI_Win_flush(1, window.get());
            for (int count = 0; count < 1000; ++count) {
                make_progress();
            }
            std::this_thread::sleep_for(std::chrono::milliseconds{50});
        }
        {
            const Epoch empty{window, Sync::exclusive_lock, {1}, {}};
        }
        EXPECT_TRUE(helper_comes_to_rest(50));
    });
    EXPECT_EQ(window.load<int>(), Ints{window.rank()});
}

TEST(DeferredOnOneHost, ReturnsWhileTheTargetIsStopped)
{
    const Window window{Flavour::create, sizeof(int)};
    while_stopped(1, window.comm(), [&] {
        for (int value = 1; value <= 12; ++value) {
            write_in_own_epoch(window, 1, value);
        }
    });
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 1 ? 12 : 0});
}

// During the pause, the progress thread sends the batch. The unlock must follow it without another call.
TEST(DeferredOnOneHost, ReturnsWhenTheBatchHasLeftBeforeTheUnlock)
{
    const Window window{Flavour::create, sizeof(int)};
    const int value = 2;
    while_stopped(1, window.comm(), [&] {
        write_in_own_epoch(window, 1, 1);
        const Epoch epoch{window, Sync::exclusive_lock, {1}, {}};
        MPI_Accumulate(&value, 1, MPI_INT, 1, window.at(1), 1, MPI_INT, MPI_REPLACE, window.get());
        std::this_thread::sleep_for(std::chrono::milliseconds{30});
    });
    if (window.rank() == 1) {
        while (peek(window) != value) {
            make_progress();
        }
        write_in_own_epoch(window, 1, 3);
        write_in_own_epoch(window, 0, 4);
    }
    while (window.rank() == 0 && peek(window) != 4) {
        std::this_thread::yield();
    }
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 1 ? 3 : 4});
}

// Each takes a batch, which the target keeps until it grants the lock. A signal says when they are over.
TEST(DeferredOnOneHost, EmptyEpochsDoNotPileUp)
{
    static volatile std::sig_atomic_t are_over = 0;
    (void)std::signal(SIGUSR1, [](int) { are_over = 1; });
    const Window window{Flavour::create, sizeof(int)};
    const auto target = static_cast<pid_t>(gather_from_all(getpid(), window.comm())[1]);
    if (window.rank() == 0) {
        await_notice(1, window.comm());
        write_in_own_epoch(window, 1, 1);
        for (int count = 0; count < 100; ++count) {
            const Epoch empty{window, Sync::shared_lock, {1}, {}};
        }
        kill(target, SIGUSR1);
    } else {
        const Epoch own{window, Sync::exclusive_lock, {1}, {}};
        notify(0, window.comm());
        std::this_thread::sleep_for(std::chrono::milliseconds{100});
        EXPECT_TRUE(are_over == 0);
    }
    EXPECT_EQ(window.load<int>(), Ints{window.rank()});
}

} // namespace
} // namespace nbx::test
