// The shared-memory segments behind windows: who may open them, and what a killed job leaves.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/report.hpp"
#include "load/process_memory.hpp"

#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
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

// UCX may add segments for large transfers and for new endpoints.
void use_ucx()
{
    const Window window{Flavour::create, 4 * mib};
    const Epoch epoch{window, Sync::exclusive_lock};
    std::vector<char> data(4 * mib);
    for (int size = 1; size <= static_cast<int>(data.size()); size *= 4) {
        MPI_Put(data.data(), size, MPI_CHAR, window.right(), 0, size, MPI_CHAR, window.get());
        MPI_Win_flush(window.right(), window.get());
    }
}

TEST(UcxSegments, AreOpenToTheirOwnerOnlyAndAreNotFiles)
{
    const Window keeps_ucx_running{Flavour::create, mib};
    use_ucx();
    const auto segments = permissions_of_files("/SYSV");
    EXPECT_TRUE(!segments.empty() || std::getenv("UCX_TLS") != nullptr) << "UCX has no shared memory";
    EXPECT_EQ(segments, decltype(segments)(segments.size(), S_IRUSR | S_IWUSR));
    EXPECT_TRUE(permissions_of_files("/dev/shm/ucx").empty());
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
