// What a contiguous put or get costs once its peer is known. The suites Rma* need osc_nbx_shortcuts=0, and
// the suites Shortcut* the default settings and one host.
#include "fast_path/spies.hpp"
#include "fast_path/stepper.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/transfer.hpp"

#include <atomic>

namespace nbx::test {
namespace {

constexpr std::size_t largest = mib;

using Check = std::function<void(const Transfer &, const std::function<void()> &perform)>;

// Hands each contiguous put and get to `check`, after a first one has paid for the endpoint, key and lock.
void for_each_warm_transfer(Flavour flavour, Sync sync, const std::vector<Layout> &layouts,
                            const Check &check)
{
    const Window window{flavour, largest};
    Bytes buffer(largest);
    const int target = window.right();
    const Epoch epoch{window, sync};
    const auto complete = [&] {
        is_passive(sync) ? MPI_Win_flush(target, window.get()) : MPI_Win_fence(0, window.get());
    };
    for (const Call call : {Call::put, Call::get}) {
        for (const Layout layout : layouts) {
            SCOPED_TRACE(testing::Message()
                         << sync << ", " << name_of(call) << ", " << footprint_of(layout).bytes << " bytes");
            const Transfer transfer{call,   buffer.data(),     layout, buffer.data(), layout,
                                    target, window.at(target), layout};
            const std::function<void()> perform = [&] { issue(transfer, window.get(), nullptr); };
            perform();
            complete();
            check(transfer, perform);
            complete();
        }
    }
}

void for_each_warm_transfer(Flavour flavour, const Check &check)
{
    Datatypes types;
    const std::vector<Layout> layouts{{1, MPI_BYTE},
                                      {1, MPI_DOUBLE},
                                      {256, MPI_INT},
                                      {largest, MPI_CHAR},
                                      {3, types.contiguous(5, MPI_INT)},
                                      {1, types.vector(4, 8, 8, MPI_DOUBLE)},
                                      {1, types.hindexed(100, {16}, MPI_SHORT)}};
    for (const Sync sync : {Sync::asserted_fence, Sync::exclusive_lock, Sync::lock_all}) {
        for_each_warm_transfer(flavour, sync, layouts, check);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

void expect_no_atomic_instruction(Flavour flavour)
{
    if (instructions_during("", [] {}).executed == 0) {
        GTEST_SKIP() << "no single-stepping here";
    }
    for_each_warm_transfer(flavour, Sync::lock_all, {{1, MPI_DOUBLE}},
                           [](const Transfer &, const auto &perform) {
                               const Instructions in_nbx = instructions_during("nbx", perform);
                               EXPECT_GT(in_nbx.executed, 0);
                               EXPECT_EQ(in_nbx.atomic, 0);
                           });
}

FLAVOUR_SUITE_FOR(RmaRoute, Flavour::allocate, Flavour::create, Flavour::dynamic);

TEST_P(RmaRoute, IsOneUcxCallAndNoAllocation)
{
    for_each_warm_transfer(flavour(), [](const Transfer &transfer, const auto &perform) {
        const Activity activity = activity_during(perform);
        EXPECT_EQ(activity.puts, is_put(transfer.call) ? 1 : 0);
        EXPECT_EQ(activity.gets, is_get(transfer.call) ? 1 : 0);
        EXPECT_EQ(activity.bytes, footprint_of(transfer.target_layout).bytes);
        EXPECT_EQ(activity.allocations, 0);
    });
}

TEST_P(RmaRoute, HasNoAtomicInstruction)
{
    expect_no_atomic_instruction(flavour());
}

FLAVOUR_SUITE_FOR(ShortcutToMappedMemory, Flavour::allocate, Flavour::shared);

TEST_P(ShortcutToMappedMemory, IsNoUcxCallAndNoAllocation)
{
    for_each_warm_transfer(flavour(), [](const Transfer &, const auto &perform) {
        const Activity activity = activity_during(perform);
        EXPECT_EQ(activity.puts + activity.gets, 0);
        EXPECT_EQ(activity.allocations, 0);
    });
}

TEST_P(ShortcutToMappedMemory, HasNoAtomicInstruction)
{
    expect_no_atomic_instruction(flavour());
}

// A count of zero above means something only if the instruments can count.
TEST(Instruments, SeeAllocationsInOtherLibraries)
{
    if (!can_count_allocations()) {
        GTEST_SKIP() << "a sanitizer owns the allocator";
    }
    Bytes kept;
    EXPECT_EQ(activity_during([&] { kept.resize(100); }).allocations, 1);
    EXPECT_GT(activity_during([] { const Info info{{{"key", "value"}}}; }).allocations, 1);
}

TEST(Instruments, SeeAtomicInstructions)
{
    std::atomic<long> wide{0};
    std::atomic<short> narrow{0};
    const Instructions seen = instructions_during("", [&] {
        wide.fetch_add(1);
        narrow.fetch_add(1);
        wide.store(narrow.exchange(2), std::memory_order_relaxed);
    });
    if (seen.executed == 0) {
        GTEST_SKIP() << "no single-stepping here";
    }
    EXPECT_GE(seen.atomic, 3);
}

} // namespace
} // namespace nbx::test
