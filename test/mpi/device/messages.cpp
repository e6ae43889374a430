// Messages from and to a device, on pml/nbx and two ranks, with a UCX that knows devices or not.
#include "device/stand_in.h"
#include "device/ucx_support.hpp"
#include "harness/bytes.hpp"
#include "harness/handles.hpp"

#include <gtest/gtest.h>

namespace nbx::test {
namespace {

// The sender's buffer is on the device, the receiver's is, UCX knows devices.
using Sides = std::tuple<bool, bool, bool>;

class DeviceMessages : public testing::TestWithParam<Sides> {
protected:
    void SetUp() override
    {
        if (stand_in_start() == nullptr) {
            GTEST_SKIP() << "this Open MPI has no accelerators";
        }
        stand_in_select(true);
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    }
    void TearDown() override
    {
        if (comm != MPI_COMM_NULL) {
            MPI_Comm_free(&comm);
            stand_in_select(false);
        }
    }

    static int *place(Ints &host, bool on_device, std::size_t offset)
    {
        return on_device ? static_cast<int *>(stand_in_start()) + offset : host.data();
    }

    // Each rank sends to the other, or to itself.
    void exchange(int count, int peer) const
    {
        const Ints sent = counting_from(1000 * rank, count);
        Ints host_out(count);
        Ints host_in(count);
        int *const out = place(host_out, std::get<0>(GetParam()), 0);
        int *const in = place(host_in, std::get<1>(GetParam()), count);
        std::copy(sent.begin(), sent.end(), static_cast<int *>(stand_in_resolve(out)));
        ucx_support = {.is_on = std::get<2>(GetParam())};
        MPI_Sendrecv(out, count, MPI_INT, peer, 0, in, count, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
        const int *const received = static_cast<int *>(stand_in_resolve(in));
        EXPECT_EQ(difference(Ints{received, received + count}, counting_from(1000 * peer, count)), "");
    }

    MPI_Comm comm = MPI_COMM_NULL;
    const int rank = rank_in(MPI_COMM_WORLD);
};

INSTANTIATE_TEST_SUITE_P(, DeviceMessages,
                         testing::Combine(testing::Bool(), testing::Bool(), testing::Bool()));

TEST_P(DeviceMessages, LongOnesGoToUcxIfItKnowsDevices)
{
    const auto [from_device, to_device, ucx_knows] = GetParam();
    for (const int peer : {1 - rank, rank}) {
        exchange(100, peer);
        EXPECT_EQ(ucx_support.device_transfers, 0);
        exchange(2'000'000, peer);
        EXPECT_EQ(ucx_support.device_transfers, ucx_knows ? int{from_device} + int{to_device} : 0);
    }
}

// Only a send that has taken the fast path needs no request of its own.
TEST_P(DeviceMessages, HostBuffersKeepTheirFastPath)
{
    exchange(1, 1 - rank);
    MPI_Barrier(comm);
    std::array<int, 2> values{};
    std::array<MPI_Request, 2> sends{};
    for (MPI_Request &send : sends) {
        MPI_Isend(&rank, 1, MPI_INT, 1 - rank, 0, comm, &send);
    }
    EXPECT_EQ(sends[0], sends[1]);
    for (int &value : values) {
        MPI_Recv(&value, 1, MPI_INT, 1 - rank, 0, comm, MPI_STATUS_IGNORE);
    }
    MPI_Waitall(sends.size(), sends.data(), MPI_STATUSES_IGNORE);
}

} // namespace
} // namespace nbx::test
