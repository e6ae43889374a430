// Which protocol each operation takes, as the counters show it. Two ranks. Hosts* needs them on two hosts,
// with default settings.
#include "harness/counters.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/transfer.hpp"

#include <sys/uio.h>
#include <unistd.h>

namespace nbx::test {
namespace {

const Layout small{8, MPI_BYTE};
const Layout medium{128 * kib, MPI_BYTE};
const Layout large{mib, MPI_BYTE};

Counts counted_for(Flavour flavour, Call call, Layout layout, const Hints &hints = {})
{
    const Window window{flavour, mib, {.hints = hints}};
    const Bytes source(mib);
    Bytes result(mib);
    const int target = window.right();
    const Epoch epoch{window, Sync::lock_all};
    return counted_during([&] {
        issue({call, source.data(), layout, result.data(), layout, target, window.at(target), layout,
               MPI_REPLACE},
              window.get(), nullptr);
    });
}

void expect_route(Flavour flavour, Call call, Layout layout, const std::string &route,
                  const Hints &hints = {})
{
    Counts counts = counted_for(flavour, call, layout, hints);
    counts.erase("lock_waits");
    counts.erase("helper_wake_ups");
    int bytes = 0;
    MPI_Type_size(layout.type, &bytes);
    const Counts expected{{route, 1}, {route.substr(0, route.find('_')) + "_bytes", bytes * layout.count}};
    EXPECT_EQ(counts, expected) << name_of(call) << " of " << layout.count;
}

FLAVOUR_SUITE_FOR(RmaCounters, Flavour::allocate, Flavour::create, Flavour::dynamic);

TEST_P(RmaCounters, ShowBlocksThroughUcxAndTheRestInMessages)
{
    Datatypes types;
    expect_route(flavour(), Call::put, small, "rma_puts");
    expect_route(flavour(), Call::get, large, "rma_gets");
    expect_route(flavour(), Call::accumulate, small, "message_ops");
    expect_route(flavour(), Call::put, {1, types.vector(100, 1, 2, MPI_INT)}, "message_ops");
    expect_route(flavour(), Call::fetch_and_op, {1, MPI_LONG}, "rma_atomics",
                 {{"acc_single_intrinsic", "true"}});
}

TEST_P(RmaCounters, CountWindowsFlushesAndWaitsForALock)
{
    Counts counts = counted_during([] {
        const Window window{flavour(), 1};
        const Epoch epoch{window, Sync::exclusive_lock};
        const char byte = 1;
        MPI_Put(&byte, 1, MPI_BYTE, window.right(), window.at(window.right()), 1, MPI_BYTE, window.get());
        MPI_Win_flush(window.right(), window.get());
        MPI_Win_flush_local_all(window.get());
    });
    counts.erase("helper_wake_ups");
    EXPECT_EQ(counts,
              (Counts{{"windows", 1}, {"flushes", 2}, {"lock_waits", 1}, {"rma_puts", 1}, {"rma_bytes", 1}}));
}

// Collective. Containers and Yama can forbid it.
bool may_read_neighbour()
{
    char byte = 0;
    const int other = 1 - rank_in(MPI_COMM_WORLD);
    const auto process = static_cast<pid_t>(gather_from_all(getpid(), MPI_COMM_WORLD)[other]);
    const iovec here{&byte, 1};
    const iovec there{reinterpret_cast<void *>(gather_from_all(address_of(&byte), MPI_COMM_WORLD)[other]), 1};
    return process_vm_readv(process, &here, 1, &there, 1, 0) == 1;
}

FLAVOUR_SUITE(ShortcutCounters);

TEST_P(ShortcutCounters, ShowTheRouteForEachSize)
{
    const bool is_mapped = flavour() == Flavour::allocate || flavour() == Flavour::shared;
    expect_route(flavour(), Call::put, small, is_mapped ? "mapped_ops" : "message_ops");
    expect_route(flavour(), Call::accumulate, large, is_mapped ? "mapped_ops" : "message_ops");
    expect_route(flavour(), Call::get, medium, may_read_neighbour() || is_mapped ? "mapped_ops" : "rma_gets");
}

FLAVOUR_SUITE_FOR(HostsCounters, Flavour::allocate, Flavour::create, Flavour::dynamic);

TEST_P(HostsCounters, ShowBatchesForSmallTransfersAndUcxForLargeOnes)
{
    expect_route(flavour(), Call::put, small, "message_ops");
    expect_route(flavour(), Call::get, small, "message_ops");
    expect_route(flavour(), Call::put, large, "rma_puts");
    expect_route(flavour(), Call::get, large, "rma_gets");
}

} // namespace
} // namespace nbx::test
