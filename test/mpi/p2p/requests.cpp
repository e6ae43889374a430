// The life of a request: restarting, freeing, and outliving its datatype and communicator.
#include "p2p/fixture.hpp"

#include <deque>

namespace nbx::test {
namespace {

constexpr int rounds = 4;

P2P_SUITE(Persistent, every_mode);

TEST_P(Persistent, CarriesNewDataAtEachStart)
{
    const AttachedBuffer room{2 * mib};
    for (const int size : size_classes) {
        for (const Layout layout : {bytes(size), scattered_bytes(size, types)}) {
            Buffer out{layout};
            Buffer in{layout};
            MPI_Request sending = prepare_send(out, {right, 4, comm}, GetParam());
            MPI_Request receiving = prepare_receive(in, {left, 4, comm});
            for (int round = 0; round < rounds; ++round) {
                out.fill(10 * rank + round);
                MPI_Start(&receiving);
                MPI_Barrier(comm);
                MPI_Start(&sending);
                MPI_Wait(&sending, MPI_STATUS_IGNORE);
                out.reset();
                MPI_Status status{};
                MPI_Wait(&receiving, &status);
                expect_status(status, left, 4, size);
                EXPECT_EQ(in.difference_from(10 * left + round), "") << size << " bytes, round " << round;
            }
            MPI_Request_free(&sending);
            MPI_Request_free(&receiving);
        }
    }
}

using Requests = P2pTest;

TEST_F(Requests, APersistentReceiveKeepsItsWildcardsAndItsRoom)
{
    Buffer buffer{size_classes.back()};
    MPI_Request request = prepare_receive(buffer, {MPI_ANY_SOURCE, MPI_ANY_TAG, comm});
    int tag = 0;
    for (const int size : size_classes) {
        const int source = 1 + ++tag % (ranks - 1);
        if (rank == source) {
            send(bytes(size), tag, {0, tag, comm});
        } else if (rank == 0) {
            MPI_Status status{};
            buffer.reset();
            MPI_Start(&request);
            MPI_Wait(&request, &status);
            expect_status(status, source, tag, size);
            EXPECT_EQ(buffer.difference_from(tag, size), "");
        }
        MPI_Barrier(comm);
    }
    MPI_Request_free(&request);
}

// Its first message still waits for a receive when the request is started again.
TEST_F(Requests, ABufferedSendRestartsBeforeItIsReceived)
{
    for (const int size : size_classes) {
        const AttachedBuffer room{2 * mib};
        Buffer buffer{size};
        MPI_Request request = prepare_send(buffer, {right, 0, comm}, Mode::buffered);
        for (int round = 0; round < rounds; ++round) {
            buffer.fill(round);
            MPI_Start(&request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        MPI_Request_free(&request);
        MPI_Barrier(comm);
        for (int round = 0; round < rounds; ++round) {
            expect_message({left, 0, comm}, size, round);
        }
    }
}

TEST_F(Requests, StartTogether)
{
    std::deque<Buffer> out;
    std::deque<Buffer> in;
    std::vector<MPI_Request> requests;
    for (const int size : every_size) {
        requests.push_back(prepare_send(out.emplace_back(size), {right, size % 1009, comm}));
        requests.push_back(prepare_receive(in.emplace_back(size), {left, size % 1009, comm}));
    }
    for (int round = 0; round < rounds; ++round) {
        for (Buffer &buffer : out) {
            buffer.fill(buffer.size() + round);
        }
        MPI_Startall(static_cast<int>(requests.size()), requests.data());
        MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
        for (const Buffer &buffer : in) {
            EXPECT_EQ(buffer.difference_from(buffer.size() + round), "");
        }
    }
    finish_all(requests);
}

TEST_F(Requests, OneThatWasNeverStartedDoesNothing)
{
    Buffer buffer{8};
    MPI_Request sending = prepare_send(buffer, {right, 0, comm});
    MPI_Request receiving = prepare_receive(buffer, {left, 5, comm});
    expect_messages_flow(comm);
    expect_status(finish(receiving), MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    finish(sending);
    EXPECT_EQ(buffer.changes(), "");
}

TEST_F(Requests, CompleteInTheOrderOfTheirMessages)
{
    const Ints order{2, 0, 3, 1};
    on_each_link(
        [&](int peer) {
            for (const int tag : order) {
                hear(peer);
                send(bytes(20'000 * tag), tag, {peer, tag, comm});
            }
        },
        [&](int peer) {
            std::deque<Buffer> buffers;
            std::array<MPI_Request, 4> requests{};
            for (int tag = 0; tag < 4; ++tag) {
                requests.at(tag) = start_receive(buffers.emplace_back(20'000 * tag), {peer, tag, comm});
            }
            for (const int tag : order) {
                tell(peer);
                int index = -1;
                MPI_Waitany(4, requests.data(), &index, MPI_STATUS_IGNORE);
                EXPECT_EQ(index, tag);
                EXPECT_EQ(buffers[tag].difference_from(tag), "");
            }
        });
}

constexpr std::array request_styles{Style::nonblocking, Style::persistent};

P2P_SUITE(Pending, request_styles);

TEST_P(Pending, AFreedSendStillArrives)
{
    const AttachedBuffer room{2 * mib};
    for (const Mode mode : unready_modes) {
        for (const int size : size_classes) {
            Buffer buffer{size, 1};
            MPI_Request request = start_send(buffer, {right, 0, comm}, mode, GetParam());
            MPI_Request_free(&request);
            // A request that was recycled too soon is now overwritten.
            expect_messages_flow(MPI_COMM_SELF);
            MPI_Barrier(comm);
            expect_message({left, 0, comm}, size, 1);
            MPI_Barrier(comm);
        }
    }
}

TEST_P(Pending, AFreedReceiveStillTakesItsMessage)
{
    for (const int size : size_classes) {
        Buffer buffer{size};
        MPI_Request request = start_receive(buffer, {left, 0, comm}, GetParam());
        MPI_Request_free(&request);
        expect_messages_flow(MPI_COMM_SELF);
        MPI_Barrier(comm);
        send(bytes(size), 1, {right, 0, comm}, Mode::synchronous);
        MPI_Barrier(comm);
        // Nothing is left to wait on but the data.
        while (!buffer.difference_from(1).empty()) {
            ASSERT_FALSE(is_waiting({left, 0, comm}));
        }
    }
}

MPI_Datatype uneven_blocks(Datatypes &types)
{
    return types.indexed({1, 3, 2}, {0, 2, 9}, MPI_INT);
}

TEST_P(Pending, OutlivesItsDatatype)
{
    for (const int count : {1, 20'000}) {
        Buffer out{{count, uneven_blocks(types)}, 1};
        Buffer in{{count, uneven_blocks(types)}};
        Datatypes doomed;
        std::vector<MPI_Request> requests(2);
        const bool persistent = GetParam() == Style::persistent;
        const auto send_call = persistent ? MPI_Ssend_init : MPI_Issend;
        const auto receive_call = persistent ? MPI_Recv_init : MPI_Irecv;
        receive_call(in.data(), count, uneven_blocks(doomed), left, 0, comm, &requests.front());
        send_call(out.data(), count, uneven_blocks(doomed), right, 0, comm, &requests.back());
        doomed.free_all();
        // These take the freed types' memory.
        doomed.indexed({2, 1, 1}, {1, 5, 7}, MPI_SHORT);
        doomed.indexed({2, 1, 1}, {1, 5, 7}, MPI_SHORT);
        if (persistent) {
            MPI_Startall(2, requests.data());
        }
        finish_all(requests);
        EXPECT_EQ(in.difference_from(1), "");
    }
}

TEST_P(Pending, OutlivesItsCommunicator)
{
    for (const int size : size_classes) {
        MPI_Comm doomed = MPI_COMM_NULL;
        MPI_Comm_dup(comm, &doomed);
        Buffer buffer{size};
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank == 1) {
            request = start_receive(buffer, {2, 0, doomed}, GetParam());
            MPI_Comm_free(&doomed);
        }
        // It would take the freed one's number, if that were free.
        const Comm successor = Comm::split(comm, 0, 0);
        if (rank == 2) {
            buffer.fill(1);
            request = start_send(buffer, {1, 0, doomed}, Mode::synchronous, GetParam());
        }
        if (rank != 1) {
            MPI_Comm_free(&doomed);
        }
        expect_messages_flow(successor.get());
        finish(request);
        EXPECT_EQ(buffer.difference_from(1, rank == 1 || rank == 2 ? size : 0), "");
    }
}

} // namespace
} // namespace nbx::test
