// Every call, with the origin's buffers, the window or both on a device, and a UCX that knows devices or not.
#include "device/stand_in.h"
#include "device/ucx_support.hpp"
#include "harness/output.hpp"
#include "harness/transfer.hpp"
#include "harness/window.hpp"

#include <gtest/gtest.h>

#include <thread>

namespace nbx::test {
namespace {

constexpr int ints = 700'000; // more than is staged at once, even with gaps

// Ints that are on the device or on the host, with a way in for the test.
class Buffer {
public:
    Buffer(bool on_device, int slot)
        : host_(on_device ? 0 : ints), address_{on_device ? memory() + slot * ints : host_.data()}
    {
    }

    static int *memory()
    {
        static void *const start = stand_in_start();
        return static_cast<int *>(start);
    }
    int *address() const { return address_; }
    void set(const Ints &values) const { std::copy(values.begin(), values.end(), inside()); }
    Ints first(std::size_t count) const { return {inside(), inside() + count}; }

private:
    int *inside() const { return static_cast<int *>(stand_in_resolve(address_)); }

    Ints host_;
    int *address_;
};

struct Shape {
    int count;
    int stride;
};

// Flavour, buffers on the device, window on the device, UCX knows devices.
using Placement = std::tuple<Flavour, bool, bool, bool>;

class Device : public testing::TestWithParam<Placement> {
protected:
    void SetUp() override
    {
        if (Buffer::memory() == nullptr) {
            GTEST_SKIP() << "this Open MPI has no accelerators";
        }
        stand_in_select(true);
        ucx_support = {.is_on = std::get<3>(GetParam())};
        MPI_Aint base = 0;
        if (std::get<0>(GetParam()) == Flavour::create) {
            MPI_Win_create(memory.address(), ints * sizeof(int), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        } else {
            MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
            MPI_Win_attach(win, memory.address(), ints * sizeof(int));
            base = address_of(memory.address());
        }
        bases = gather_from_all(base, MPI_COMM_WORLD);
    }
    void TearDown() override
    {
        if (win != MPI_WIN_NULL) {
            MPI_Win_free(&win);
            stand_in_select(false);
        }
    }

    int perform(Call call, int target, Layout layout) const
    {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, win);
        const int error = issue({call, source.address(), layout, result.address(), layout, target,
                                 bases[target], layout, MPI_SUM, compare.address()},
                                win, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(target, win);
        return error;
    }

    // The window holds 1000, 1001, ..., the source 1, 2, ..., and the result zeros.
    void check(Call call, int target, Shape shape) const
    {
        SCOPED_TRACE(testing::Message() << name_of(call) << " of " << shape.count << " to rank " << target);
        const std::size_t span = shape.count * shape.stride + 1;
        Ints window = counting_from(1000, span);
        Ints fetched(span);
        memory.set(window);
        source.set(counting_from(1, span));
        result.set(fetched);
        compare.set({1000});
        for (int i = 0; i < shape.count * shape.stride; i += shape.stride) {
            fetched[i] = fetches(call) ? window[i] : 0;
            const bool replaces = is_put(call) || call == Call::compare_and_swap;
            window[i] = is_get(call) ? window[i] : (replaces ? 0 : window[i]) + i + 1;
        }
        Datatypes types;
        MPI_Barrier(MPI_COMM_WORLD);
        perform(call, target,
                shape.stride == 1 ? Layout{shape.count, MPI_INT}
                                  : Layout{1, types.vector(shape.count, 1, shape.stride, MPI_INT)});
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_sync(win);
        EXPECT_EQ(difference(memory.first(span), window), "");
        EXPECT_EQ(difference(result.first(span), fetched), "");
    }

    const bool buffers_on_device = std::get<1>(GetParam()) && Buffer::memory() != nullptr;
    const Buffer memory{std::get<2>(GetParam()) && Buffer::memory() != nullptr, 0};
    const Buffer source{buffers_on_device, 1};
    const Buffer result{buffers_on_device, 2};
    const Buffer compare{buffers_on_device, 3};
    const int rank = rank_in(MPI_COMM_WORLD);
    const int right = (rank + 1) % size_of(MPI_COMM_WORLD);
    MPI_Win win = MPI_WIN_NULL;
    std::vector<MPI_Aint> bases;
};

INSTANTIATE_TEST_SUITE_P(, Device,
                         testing::Combine(testing::Values(Flavour::create, Flavour::dynamic), testing::Bool(),
                                          testing::Bool(), testing::Bool()));

TEST_P(Device, EveryCallIsRight)
{
    for (const int target : {right, rank}) {
        for (const Call call : every_call) {
            check(call, target, {1, 1});
        }
        for (const Call call : bulk_calls) {
            check(call, target, {5000, 3});
        }
    }
    for (const Call call : {Call::put, Call::get, Call::get_accumulate}) {
        check(call, right, {ints / 2, 1});
    }
    check(Call::get_accumulate, right, {ints / 2 - 1, 2});
}

TEST_P(Device, PutsAndGetsGoThroughAUcxThatKnowsIt)
{
    check(Call::put, right, {1, 1});
    check(Call::get, right, {ints / 2, 1});
    const bool expected = ucx_support.is_on && (buffers_on_device || std::get<2>(GetParam()));
    EXPECT_EQ(ucx_support.device_transfers, expected ? 2 : 0);
}

// The sleep lets the progress thread serve, and the mock accelerator aborts if that thread asks for a copy.
TEST_P(Device, AnAccumulateWaitsForTheTargetsOwnThread)
{
    memory.set({0});
    source.set({5});
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        perform(Call::accumulate, 1, {1, MPI_INT});
    } else {
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    }
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQ(memory.first(1), Ints{rank == 1 ? 5 : 0});
}

TEST_P(Device, AFailedCopyAtTheOriginIsAnError)
{
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    static int count = 0; // a message that repeats the last is not printed
    int error = MPI_SUCCESS;
    const std::string printed = stderr_during([&] {
        stand_in_is_broken = buffers_on_device;
        error = perform(Call::accumulate, right, {++count, MPI_INT});
        stand_in_is_broken = false;
    });
    EXPECT_EQ(error, buffers_on_device ? MPI_ERR_BUFFER : MPI_SUCCESS);
    EXPECT_EQ(printed.find("the accelerator could not copy") != std::string::npos, buffers_on_device);
}

} // namespace
} // namespace nbx::test
