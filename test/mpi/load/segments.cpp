// The shared-memory segments behind windows: who may open them, and what a killed job leaves.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/report.hpp"
#include "load/process_memory.hpp"

#include <sys/stat.h>

#include <csignal>
#include <ctime>

namespace nbx::test {
namespace {

FLAVOUR_SUITE_FOR(Segments, Flavour::allocate, Flavour::shared);

TEST_P(Segments, AreOpenToTheirOwnerOnly)
{
    const Window window{flavour(), mib};
    const std::optional<mode_t> permissions = permissions_at(window.local<char>().data());
    if (!permissions) {
        GTEST_SKIP() << "only root may look at a deleted file's mode";
    }
    EXPECT_EQ(*permissions & (S_IRWXG | S_IRWXO), 0U) << "the mode is " << std::oct << *permissions;
}

void kill_this_process_after(long microseconds)
{
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = SIGKILL;
    const itimerspec once{.it_interval = {},
                          .it_value = {microseconds / 1'000'000, microseconds % 1'000'000 * 1000}};
    timer_t timer{};
    timer_create(CLOCK_MONOTONIC, &event, &timer);
    timer_settime(timer, 0, &once, nullptr);
}

// Never returns. The script `leftovers` runs it, and then looks at what remains.
TEST(Victim, DISABLED_MakesWindowsUntilKilled)
{
    const auto first = number_from_environment("NBX_TEST_KILL_FROM_WINDOW", 0);
    const auto delay = static_cast<long>(number_from_environment("NBX_TEST_KILL_AFTER_US", 1000));
    for (std::size_t round = 0;; ++round) {
        if (round == first && rank_in(MPI_COMM_WORLD) == 1) {
            kill_this_process_after(delay);
        }
        const Window window{every_flavour.at(round % every_flavour.size()), mib};
        const Epoch epoch{window, Sync::exclusive_lock};
        EXPECT_EQ(Cell(window, window.right()).fetch_and(MPI_SUM, 1), 0);
    }
}

} // namespace
} // namespace nbx::test
