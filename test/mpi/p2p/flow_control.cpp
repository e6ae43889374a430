// Floods beyond pml_nbx_max_buffered, and peers that are outside MPI.
#include "p2p/fixture.hpp"

#include "harness/counters.hpp"
#include "harness/stopping.hpp"

#include <malloc.h>

namespace nbx::test {
namespace {

constexpr int default_limit = 64 * mib;
constexpr int flood_length = 3 * (default_limit / eager_limit) / 2;

std::vector<MPI_Request> start_flood(Buffer &buffer, int peer, MPI_Comm comm)
{
    std::vector<MPI_Request> sends(flood_length);
    for (int tag = 0; tag < flood_length; ++tag) {
        sends[tag] = start_send(buffer, {peer, tag, comm});
    }
    return sends;
}

// The last message first, so that a sender which had simply stopped would deadlock.
void receive_flood(int peer, MPI_Comm comm)
{
    expect_message({peer, flood_length - 1, comm}, eager_limit, 1);
    Buffer buffer{eager_limit};
    for (int tag = 0; tag < flood_length - 1; ++tag) {
        expect_status(receive(buffer, {peer, MPI_ANY_TAG, comm}), peer, tag, eager_limit);
    }
    EXPECT_EQ(buffer.difference_from(1), "");
}

std::size_t heap_in_use()
{
    return mallinfo2().uordblks;
}

using NbxFlowControl = P2pTest;

TEST_F(NbxFlowControl, AFloodIsBufferedUpToTheLimitAndSlowsNobodyElse)
{
    const std::size_t heap_at_start = heap_in_use();
    MPI_Barrier(comm);
    if (rank == 0) {
        Buffer buffer{eager_limit, 1};
        std::vector<MPI_Request> sends;
        const auto flood = [&] {
            sends = start_flood(buffer, 1, comm);
            MPI_Request last = start_send(buffer, {1, flood_length, comm});
            finish(last);
        };
        const auto buffered = counted_during(flood, "pml_nbx_")["eager_sends"] * eager_limit;
        EXPECT_GE(buffered, default_limit * 3ULL / 4);
        EXPECT_LE(buffered, default_limit * 5ULL / 4);
        finish_all(sends);
    } else if (rank == 1 || rank == 2) {
        if (rank == 1) {
            expect_message({0, flood_length, comm}, eager_limit, 1);
            EXPECT_LE(heap_in_use(), heap_at_start + default_limit * 5ULL / 4);
        }
        // Both send first, which relies on buffering, and for longer than any credit lasts.
        for (int round = 0; round < 300; ++round) {
            send(bytes(8 * kib), round, {3 - rank, 0, comm});
            expect_message({3 - rank, 0, comm}, 8 * kib, round);
        }
        if (rank == 1) {
            receive_flood(0, comm);
        }
    }
}

TEST_F(NbxFlowControl, AProgramMayRelyOnTensOfMegabytes)
{
    constexpr int count = 32 * mib / eager_limit;
    Buffer buffer{eager_limit};
    for (int message = 0; message < count; ++message) {
        start_send(buffer, {right, 0, comm}, Mode::standard, Style::blocking);
    }
    for (int message = 0; message < count; ++message) {
        expect_status(receive(buffer, {left, 0, comm}), left, 0, eager_limit);
    }
}

// Run this with pml_nbx_max_buffered=inf.
using UnlimitedBuffering = P2pTest;

TEST_F(UnlimitedBuffering, KeepsAWholeFlood)
{
    if (rank == 0) {
        Buffer buffer{eager_limit, 1};
        std::vector<MPI_Request> sends = start_flood(buffer, 1, comm);
        finish_all(sends);
        tell(1);
    } else if (rank == 1) {
        hear(0);
        receive_flood(0, comm);
    }
}

using NbxAbsentPeer = P2pTest;

TEST_F(NbxAbsentPeer, SendsToAStoppedRankAreNotCopied)
{
    Buffer buffer{eager_limit, 1};
    std::vector<MPI_Request> sends;
    while_stopped(1, comm, [&] {
        const std::size_t before = heap_in_use();
        sends = start_flood(buffer, 1, comm);
        EXPECT_LT(heap_in_use(), before + std::size_t{flood_length} * 2 * kib);
    });
    if (rank == 1) {
        receive_flood(0, comm);
    }
    finish_all(sends);
}

TEST_F(NbxAbsentPeer, ShortSendsDoNotWaitForItsProgram)
{
    constexpr int count = 200;
    while_outside_mpi(comm, [&] {
        for (int seed = 0; seed < count; ++seed) {
            send(bytes(eager_limit), seed, {1, 0, comm});
        }
    });
    for (int seed = 0; rank == 1 && seed < count; ++seed) {
        expect_message({0, 0, comm}, eager_limit, seed);
    }
}

TEST_F(NbxAbsentPeer, TheWaitAfterACancelIsLocal)
{
    for (const int size : {8, 4'000'000, 5'000'000}) {
        Buffer in{size};
        MPI_Request receiving = rank == 1 ? start_receive(in, {0, 1, comm}) : MPI_REQUEST_NULL;
        while_outside_mpi(comm, [&] {
            for (const int tag : {0, 1}) {
                Buffer out{size, 1};
                MPI_Request request = start_send(out, {1, tag, comm}, Mode::synchronous);
                MPI_Cancel(&request);
                EXPECT_EQ(was_cancelled(finish(request)), tag == 0);
            }
        });
        finish(receiving);
        EXPECT_EQ(in.difference_from(1, rank == 1 ? size : 0), "");
    }
}

} // namespace
} // namespace nbx::test
