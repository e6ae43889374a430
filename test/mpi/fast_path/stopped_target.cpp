// Local completion of small transfers needs nothing from the target. Default settings, one host.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/transfer.hpp"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace nbx::test {
namespace {

bool is_stopped(pid_t process)
{
    std::string status;
    std::getline(std::ifstream{"/proc/" + std::to_string(process) + "/stat"}, status);
    return status.find(") T ") != std::string::npos;
}

// Writes 1, 2, 3, 4 from one variable, which each local completion frees for the next value.
void write_with_local_completion(const Window &window, int target)
{
    const Layout one{1, MPI_INT};
    int value = 0;
    for (const Call call : {Call::put, Call::accumulate, Call::rput, Call::raccumulate}) {
        const MPI_Aint at = window.at(target, value++ * sizeof(int));
        MPI_Request request = MPI_REQUEST_NULL;
        issue({call, &value, one, nullptr, one, target, at, one}, window.get(), &request);
        has_request(call) ? MPI_Wait(&request, MPI_STATUS_IGNORE) : MPI_Win_flush_local(target, window.get());
    }
    MPI_Win_flush_local_all(window.get());
}

FLAVOUR_SUITE(ShortcutToStoppedTarget);

TEST_P(ShortcutToStoppedTarget, CompletesLocally)
{
    const Window window{flavour(), 4 * sizeof(int)};
    const int target = 1;
    const auto process = static_cast<pid_t>(gather_from_all(getpid(), window.comm())[target]);
    if (window.rank() == 0) {
        const Epoch epoch{window, Sync::lock_all};
        Cell{window, target}.put(0); // first contact does need the target
        notify(target, window.comm());
        while (!is_stopped(process)) {
            std::this_thread::yield();
        }
        write_with_local_completion(window, target);
        EXPECT_TRUE(is_stopped(process));
        kill(process, SIGCONT);
    } else if (window.rank() == target) {
        await_notice(0, window.comm());
        (void)std::raise(SIGSTOP); // stops every thread, so no helper can stand in
    }
    EXPECT_EQ(window.load<int>(), window.rank() == target ? counting_from(1, 4) : Ints(4));
}

} // namespace
} // namespace nbx::test
