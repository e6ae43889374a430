// Calls that name memory the window does not have, or types and operations that do not fit.
#include "harness/epoch.hpp"
#include "suite/refusal.hpp"

#include <limits>

namespace nbx::test {
namespace {

constexpr MPI_Aint size = GuardedWindow::size;

FLAVOUR_SUITE_FOR(OutOfRange, Flavour::allocate, Flavour::create, Flavour::shared);

TEST_P(OutOfRange, PastTheEnd)
{
    const GuardedWindow window{flavour()};
    const Epoch epoch{window, Sync::lock_all};
    for (const int target : {window.right(), window.rank()}) {
        for (const Call call : every_call) {
            window.expect(MPI_ERR_RMA_RANGE, GuardedWindow::ints(call, target, 5000), {target, 5000, size});
            window.expect(MPI_ERR_RMA_RANGE, GuardedWindow::ints(call, target, size - 3), {size - 3, size});
        }
        for (const Call call : bulk_calls) {
            window.expect(MPI_ERR_RMA_RANGE, GuardedWindow::ints(call, target, 8, 249), {8, 996, size});
        }
    }
}

TEST_P(OutOfRange, OnceScaledByTheDisplacementUnit)
{
    const GuardedWindow window{flavour(), {.disp_unit = 8}};
    const Epoch epoch{window, Sync::shared_lock};
    constexpr MPI_Aint wraps_to_zero = MPI_Aint{1} << 61;
    for (const MPI_Aint displacement : {size / 8, wraps_to_zero, std::numeric_limits<MPI_Aint>::max()}) {
        for (const Call call : every_call) {
            window.expect(MPI_ERR_RMA_RANGE, GuardedWindow::ints(call, window.right(), displacement), {size});
        }
    }
}

FLAVOUR_SUITE(WrongArguments);

// The first block is inside the window each time, and must not be written either.
TEST_P(WrongArguments, ADatatypeThatReachesOutside)
{
    const GuardedWindow window{flavour()};
    const int target = window.right();
    const Epoch epoch{window, Sync::exclusive_lock};
    Datatypes types;
    for (const Layout layout :
         {Layout{1, types.hvector(2, 1, size, MPI_INT)}, Layout{1, types.hvector(2, 1, -4, MPI_INT)},
          Layout{2, types.resized(0, size, MPI_INT)}}) {
        for (const Call call : bulk_calls) {
            Transfer transfer = GuardedWindow::ints(call, target, window.at(target), 2);
            transfer.target_layout = layout;
            window.expect(MPI_ERR_RMA_RANGE, transfer, {target});
        }
    }
}

TEST_P(WrongArguments, MoreDataThanTheReceivingSideHolds)
{
    const GuardedWindow window{flavour()};
    const int target = window.right();
    const Epoch epoch{window, Sync::shared_lock};
    for (const Call call : bulk_calls) {
        Transfer transfer = GuardedWindow::ints(call, target, window.at(target), 11);
        (is_get(call) ? transfer.result_layout : transfer.target_layout).count = 7;
        window.expect(MPI_ERR_TYPE, transfer, {44, 28});
    }
    Transfer short_result = GuardedWindow::ints(Call::get_accumulate, target, window.at(target), 11);
    short_result.result_layout.count = 5;
    window.expect(MPI_ERR_TYPE, short_result, {44, 20});
}

TEST_P(WrongArguments, AnOperationThatTheTypeLacks)
{
    const GuardedWindow window{flavour()};
    const int target = window.right();
    const Epoch epoch{window, Sync::shared_lock};
    const std::vector<std::pair<MPI_Op, MPI_Datatype>> undefined{
        {MPI_BXOR, MPI_DOUBLE}, {MPI_MAX, MPI_C_FLOAT_COMPLEX}, {MPI_MAXLOC, MPI_INT}, {MPI_SUM, MPI_2INT}};
    for (const auto &[op, type] : undefined) {
        Transfer transfer = GuardedWindow::ints(Call::fetch_and_op, target, window.at(target));
        transfer.target_layout.type = type;
        transfer.op = op;
        window.expect(MPI_ERR_OP, transfer, {});
    }
}

FLAVOUR_SUITE_FOR(NotDynamic, Flavour::allocate, Flavour::create, Flavour::shared);

TEST_P(NotDynamic, AttachAndDetach)
{
    const GuardedWindow window{flavour()};
    int cell = 0;
    window.expect({MPI_ERR_RMA_FLAVOR, "MPI_Win_attach"},
                  [&] { return MPI_Win_attach(window.get(), &cell, sizeof cell); });
    window.expect({MPI_ERR_RMA_FLAVOR, "MPI_Win_detach"},
                  [&] { return MPI_Win_detach(window.get(), &cell); });
}

TEST(WrongRegion, NeverAttached)
{
    const GuardedWindow window{Flavour::dynamic};
    const Epoch epoch{window, Sync::lock_all};
    for (const int target : {window.right(), window.rank()}) {
        const MPI_Aint base = window.at(target);
        for (const MPI_Aint address : {base - 2, base + size - 2, base + size, MPI_Aint{64}}) {
            for (const Call call : every_call) {
                window.expect(MPI_ERR_RMA_RANGE, GuardedWindow::ints(call, target, address),
                              {target, address});
            }
        }
    }
}

// The origin has used the region, so it may well remember it.
TEST(WrongRegion, AlreadyDetached)
{
    const GuardedWindow window{Flavour::dynamic};
    const int target = window.right();
    const int seven = 7;
    int cell = 0;
    MPI_Win_attach(window.get(), &cell, sizeof cell);
    const MPI_Aint address = gather_from_all(address_of(&cell), window.comm())[target];
    {
        const Epoch epoch{window, Sync::shared_lock};
        EXPECT_EQ(MPI_Put(&seven, 1, MPI_INT, target, address, 1, MPI_INT, window.get()), MPI_SUCCESS);
    }
    window.barrier();
    MPI_Win_detach(window.get(), &cell);
    window.barrier();
    {
        const Epoch epoch{window, Sync::shared_lock};
        for (const Call call : every_call) {
            window.expect(MPI_ERR_RMA_RANGE, GuardedWindow::ints(call, target, address), {target, address});
        }
    }
    window.barrier();
    EXPECT_EQ(cell, 7);
}

TEST(WrongRegion, OverlapsAnAttachedOne)
{
    const GuardedWindow window{Flavour::dynamic};
    Bytes memory(400);
    MPI_Win_attach(window.get(), &memory[100], 120);
    const std::vector<std::pair<int, MPI_Aint>> overlapping{
        {100, 120}, {50, 51}, {219, 30}, {130, 17}, {0, 400}};
    for (const auto &[start, bytes] : overlapping) {
        void *const base = &memory[start];
        window.expect(
            {MPI_ERR_RMA_ATTACH, "MPI_Win_attach", {address_of(base), bytes, address_of(&memory[100])}},
            [&, length = bytes] { return MPI_Win_attach(window.get(), base, length); });
    }
    EXPECT_EQ(MPI_Win_detach(window.get(), &memory[100]), MPI_SUCCESS);
}

TEST(WrongRegion, DetachOfAnUnknownBase)
{
    const GuardedWindow window{Flavour::dynamic};
    char elsewhere = 0;
    for (const char *base : {&elsewhere, &window.local<char>()[1]}) {
        window.expect({MPI_ERR_RMA_RANGE, "MPI_Win_detach", {address_of(base)}},
                      [&] { return MPI_Win_detach(window.get(), base); });
    }
}

} // namespace
} // namespace nbx::test
