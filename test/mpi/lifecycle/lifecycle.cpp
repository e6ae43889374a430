// Tests that start and end MPI themselves. Each needs a job of its own: select one with --gtest_filter.
#include "harness/between_sessions.h"
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/helper_thread.hpp"
#include "harness/report.hpp"
#include "lifecycle/jobs.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <thread>

namespace nbx::test {
namespace {

// Puts 8 + rank into the right neighbour, then adds 3.
void expect_ring_works(const Window &window)
{
    const int target = window.right();
    const int mine = 8 + window.rank();
    const int three = 3;
    {
        const Epoch epoch{window, Sync::fence};
        MPI_Put(&mine, 1, MPI_INT, target, window.at(target), 1, MPI_INT, window.get());
    }
    window.barrier();
    {
        const Epoch epoch{window, Sync::exclusive_lock};
        MPI_Accumulate(&three, 1, MPI_INT, target, window.at(target), 1, MPI_INT, MPI_SUM, window.get());
    }
    EXPECT_EQ(window.load<int>(), Ints{11 + window.left()});
}

void expect_windows_work(MPI_Comm comm, std::span<const Flavour> flavours = every_flavour)
{
    for (const Flavour flavour : flavours) {
        SCOPED_TRACE(flavour);
        expect_ring_works(Window{flavour, sizeof(int), {.comm = comm}});
    }
}

TEST(Lifecycle, OneProcess)
{
    MPI_Init(nullptr, nullptr);
    EXPECT_EQ(size_of(MPI_COMM_WORLD), 1);
    expect_windows_work(MPI_COMM_WORLD);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

TEST(Lifecycle, WindowsLeftUnfreed)
{
    MPI_Init(nullptr, nullptr);
    static std::array<const Window *, every_flavour.size()> never_freed;
    for (std::size_t i = 0; i < never_freed.size(); ++i) {
        never_freed.at(i) = new Window{every_flavour.at(i), sizeof(int)};
        expect_ring_works(*never_freed.at(i));
    }
    EXPECT_NE(helper_status("State:"), std::nullopt);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
    // The kernel lists a thread for a moment after it has been joined.
    for (int tries = 0; tries < 10000 && helper_status("State:"); ++tries) {
        std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    EXPECT_EQ(helper_status("State:"), std::nullopt);
}

// The ranks that made no window never start UCX, and finalisation must not wait for them to stop it.
TEST(Lifecycle, WindowsOnSomeRanksOnly)
{
    MPI_Init(nullptr, nullptr);
    {
        const int parity = rank_in(MPI_COMM_WORLD) % 2;
        const Comm half = Comm::split(MPI_COMM_WORLD, parity, 0);
        if (parity == 0) {
            expect_windows_work(half.get());
        }
    }
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

// Ranks 1 and 3 of four have not met yet. The target's first endpoint to the origin takes over the connection
// on which the put is still arriving. With UCX_TCP_PUT_ENABLE=y, UCX 1.18 crashes there.
TEST(Lifecycle, ATargetConnectsDuringALongPut)
{
    MPI_Init(nullptr, nullptr);
    {
        constexpr int count = 8 * mib;
        const Window window{Flavour::create, count * sizeof(int)};
        {
            const Ints ones(window.rank() == 1 ? count : 0, 1);
            const Epoch epoch{window, Sync::unchecked_lock_all};
            if (window.rank() == 1) {
                MPI_Put(ones.data(), count, MPI_INT, 3, 0, count, MPI_INT, window.get());
            } else if (window.rank() == 3) {
                for (const volatile int *first = window.local<int>().data(); *first == 0;) {
                    MPI_Win_sync(window.get());
                }
                Cell{window, 1}.put(1);
            }
        }
        EXPECT_EQ(std::ranges::count(window.load<int>(), 1), (Ints{0, 1, 0, count}.at(window.rank())));
    }
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

// Parents and children have the same ranks in their own worlds, and each side already has a window there.
TEST(Lifecycle, Spawn)
{
    MPI_Init(nullptr, nullptr);
    MPI_Comm other_job = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other_job);
    const bool is_child = other_job != MPI_COMM_NULL;
    {
        const Window own{Flavour::create, sizeof(int)};
        expect_ring_works(own);
        if (!is_child) {
            other_job = spawn_two_children();
        }
        MPI_Comm both = MPI_COMM_NULL;
        MPI_Intercomm_merge(other_job, is_child ? 1 : 0, &both);
        expect_windows_work(both, std::array{Flavour::allocate, Flavour::create, Flavour::dynamic});
        MPI_Comm_free(&both);
        expect_ring_works(own);
    }
    MPI_Comm_disconnect(&other_job);
    EXPECT_EQ(MPI_Finalize(), MPI_SUCCESS);
}

void expect_windows_work_in_sessions([[maybe_unused]] int sessions)
{
#ifdef MPI_SESSION_NULL
    for (int i = 0; i < sessions; ++i) {
        if (i != 0) {
            await_others_between_sessions();
        }
        const Session session;
        MPI_Comm comm = session.communicator("nbx.test." + std::to_string(i));
        expect_windows_work(comm);
        MPI_Comm_free(&comm);
    }
#else
    GTEST_SKIP() << "this Open MPI has no Sessions";
#endif
}

TEST(Lifecycle, Session)
{
    expect_windows_work_in_sessions(1);
}

TEST(Lifecycle, SecondSession)
{
    expect_windows_work_in_sessions(2);
}

} // namespace
} // namespace nbx::test

int main(int argc, char **argv)
{
    testing::InitGoogleTest(&argc, argv);
    return nbx::test::run_tests(argc > 1 && std::string{argv[1]} == nbx::test::spawned_flag);
}
