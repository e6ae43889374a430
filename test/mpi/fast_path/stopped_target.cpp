// Local completion of small transfers needs nothing from the target. Default settings, one host.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/stopping.hpp"
#include "harness/transfer.hpp"

namespace nbx::test {
namespace {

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
    {
        const Epoch epoch{window, Sync::lock_all};
        if (window.rank() == 0) {
            Cell{window, target}.put(0); // first contact does need the target
        }
        while_stopped(target, window.comm(), [&] { write_with_local_completion(window, target); });
    }
    EXPECT_EQ(window.load<int>(), window.rank() == target ? counting_from(1, 4) : Ints(4));
}

} // namespace
} // namespace nbx::test
