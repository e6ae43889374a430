// The progress thread. HelperOff* needs osc_nbx_helper=0.
#include "harness/cell.hpp"
#include "harness/counters.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/helper_thread.hpp"
#include "harness/model.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

namespace nbx::test {
namespace {

// Rank 1 makes no MPI call until rank 0 has done `work` and said so through a second window.
void while_rank_1_computes(
    const std::function<void()> &work, const std::function<void()> &compute = [] {})
{
    const Window signal{Flavour::create, sizeof(int)};
    if (signal.rank() == 0) {
        work();
        const Epoch epoch{signal, Sync::exclusive_lock, {1}, {}};
        Cell{signal, 1}.put(1);
    } else if (signal.rank() == 1) {
        compute();
        while (*static_cast<const volatile int *>(signal.local<int>().data()) == 0) {
            std::this_thread::yield();
        }
    }
}

FLAVOUR_SUITE_FOR(BusyTarget, Flavour::allocate, Flavour::create, Flavour::dynamic);

TEST_P(BusyTarget, ServesEveryPassiveOperation)
{
    const Window window{flavour(), mib};
    Model model{window};
    Datatypes types;
    const std::vector<Layout> layouts{
        {1, MPI_UINT32_T}, {1, types.vector(3000, 1, 2, MPI_UINT32_T)}, {mib / sizeof(Word), MPI_UINT32_T}};
    const auto work = [&] {
        for (const Call call : every_call) {
            const bool single = call == Call::fetch_and_op || call == Call::compare_and_swap;
            for (const Layout layout : std::span{layouts}.first(single ? 1 : layouts.size())) {
                std::optional<Epoch> epoch;
                if (window.rank() == 0) {
                    epoch.emplace(window, has_request(call) ? Sync::lock_all : Sync::exclusive_lock, Ints{1},
                                  Ints{});
                }
                model.perform(0, 1, {.call = call, .target_layout = layout});
                model.wait_for_requests();
            }
        }
    };
    if (window.rank() != 0) {
        work(); // only in the model
    }
    while_rank_1_computes(work);
    model.check_after_epoch();
}

// The last signal stands for the real-time ones, since an emulator gives the first to its C library.
TEST(Helper, TakesNoSignals)
{
    const Window window{Flavour::create, 1};
    const unsigned long long blocked = std::stoull(helper_status("SigBlk:").value_or("0"), nullptr, 16);
    for (const int signal :
         {SIGINT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGCHLD, SIGPIPE, SIGPROF, SIGRTMAX}) {
        EXPECT_EQ(blocked >> (signal - 1) & 1, 1U) << "signal " << signal;
    }
}

TEST(Helper, IsNeverScheduledInAnIdleProcess)
{
    const Window window{Flavour::create, 1};
    EXPECT_TRUE(helper_comes_to_rest(10));
}

TEST(Helper, SurvivesAFork)
{
    const Window window{Flavour::create, sizeof(int)};
    const pid_t child = fork();
    if (child == 0) {
        _exit(7);
    }
    int status = 0;
    waitpid(child, &status, 0);
    EXPECT_EQ(WEXITSTATUS(status), 7);
    while_rank_1_computes([&] {
        const Epoch epoch{window, Sync::exclusive_lock, {1}, {}};
        Cell{window, 1}.fetch_and(MPI_SUM, 5);
    });
    EXPECT_EQ(window.load<int>(), Ints{window.rank() == 1 ? 5 : 0});
}

TEST(HelperCounter, ShowsItsWakeUps)
{
    // A first operation may still find rank 1 inside MPI, where it serves by itself.
    const Window window{Flavour::create, sizeof(int)};
    const auto wait_until_it_has_left = [&] {
        const Epoch epoch{window, Sync::shared_lock, {1}, {}};
        while (Cell{window, 1}.get() == 0) {
        }
    };
    const Counts counts = counted_during(
        [&] { while_rank_1_computes(wait_until_it_has_left, [&] { window.local<int>()[0] = 1; }); });
    EXPECT_TRUE(window.rank() != 1 || counts.contains("helper_wake_ups"));
}

TEST(HelperOff, LeavesNoThreadAndWorks)
{
    const Window window{Flavour::create, sizeof(int)};
    EXPECT_EQ(helper_status("State:"), std::nullopt);
    {
        const Epoch epoch{window, Sync::exclusive_lock};
        Cell{window, window.right()}.fetch_and(MPI_SUM, 5);
    }
    EXPECT_EQ(window.load<int>(), Ints{5});
}

} // namespace
} // namespace nbx::test
