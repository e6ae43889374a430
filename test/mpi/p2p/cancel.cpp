// Cancelled receives and sends.
#include "p2p/fixture.hpp"

namespace nbx::test {
namespace {

bool cancel(MPI_Request &request)
{
    MPI_Status status{};
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    return was_cancelled(status);
}

using Cancel = P2pTest;

TEST_F(Cancel, AReceiveGivesWayToTheNext)
{
    for (const int source : {left, MPI_ANY_SOURCE}) {
        std::array buffers{Buffer{8}, Buffer{8}, Buffer{8}};
        std::vector<MPI_Request> requests;
        requests.reserve(buffers.size());
        for (Buffer &buffer : buffers) {
            requests.push_back(start_receive(buffer, {source, 0, comm}));
        }
        EXPECT_TRUE(cancel(requests[1]));
        MPI_Barrier(comm);
        send(bytes(8), 1, {right, 0, comm});
        send(bytes(8), 2, {right, 0, comm});
        finish_all(requests);
        EXPECT_EQ(buffers[0].difference_from(1), "");
        EXPECT_EQ(buffers[1].changes(), "");
        EXPECT_EQ(buffers[2].difference_from(2), "");
    }
}

TEST_F(Cancel, AMatchedReceiveCompletes)
{
    for (const int size : size_classes) {
        on_each_link(
            [&](int peer) {
                send(bytes(size), 1, {peer, 0, comm});
            },
            [&](int peer) {
                Buffer buffer{scattered_bytes(size, types)};
                probe({peer, 0, comm});
                MPI_Request request = start_receive(buffer, {peer, 0, comm});
                EXPECT_FALSE(cancel(request));
                EXPECT_EQ(buffer.difference_from(1), "");
            });
    }
}

TEST_F(Cancel, APersistentReceiveStartsAgain)
{
    Buffer buffer{8};
    MPI_Request request = start_receive(buffer, {left, 0, comm}, Style::persistent);
    EXPECT_TRUE(cancel(request));
    MPI_Start(&request);
    MPI_Barrier(comm);
    send(bytes(8), 1, {right, 0, comm});
    expect_status(finish(request), left, 0, 8);
    EXPECT_EQ(buffer.difference_from(1), "");
}

// Either outcome is right, as long as the two sides see the same one.
TEST_F(Cancel, ASendThatRacesWithItsReceiveArrivesOrIsCancelled)
{
    for (int round = 0; round < 40; ++round) {
        const int size = size_classes.at(round % size_classes.size());
        Buffer out{size, 1};
        Buffer in{size};
        MPI_Request receiving = start_receive(in, {left, round, comm});
        MPI_Request sending =
            start_send(out, {right, round, comm}, round % 2 ? Mode::standard : Mode::synchronous);
        int cancelled = cancel(sending) ? 1 : 0;
        MPI_Sendrecv_replace(&cancelled, 1, MPI_INT, right, 1, left, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (cancelled != 0) {
            EXPECT_TRUE(cancel(receiving));
        }
        finish(receiving);
        EXPECT_EQ(in.difference_from(1, cancelled != 0 ? 0 : size), "");
    }
}

using NbxCancel = P2pTest;

TEST_F(NbxCancel, AnUnmatchedSendIsWithdrawn)
{
    for (const auto &[target, source] : {std::pair{right, left}, {rank, rank}}) {
        for (const auto &[mode, size] : {std::pair{Mode::synchronous, 0},
                                         {Mode::synchronous, 8},
                                         {Mode::synchronous, 300'000},
                                         {Mode::standard, 100'000},
                                         {Mode::standard, 128 * kib},
                                         {Mode::standard, 300'000}}) {
            std::array buffers{Buffer{size, 0}, Buffer{size, 1}, Buffer{size, 2}};
            std::vector<MPI_Request> sends;
            sends.reserve(buffers.size());
            for (Buffer &buffer : buffers) {
                sends.push_back(start_send(buffer, {target, 0, comm}, mode));
            }
            EXPECT_TRUE(cancel(sends[1])) << mode << ", " << size << " bytes";
            MPI_Barrier(comm);
            expect_message({source, 0, comm}, size, 0);
            expect_message({source, 0, comm}, size, 2);
            finish_all(sends);
            MPI_Barrier(comm);
        }
    }
}

TEST_F(NbxCancel, APersistentSendStartsAgain)
{
    Buffer buffer{100'000, 1};
    MPI_Request request = start_send(buffer, {right, 0, comm}, Mode::standard, Style::persistent);
    EXPECT_TRUE(cancel(request));
    MPI_Barrier(comm);
    buffer.fill(2);
    MPI_Start(&request);
    expect_message({left, 0, comm}, 100'000, 2);
    EXPECT_FALSE(was_cancelled(finish(request)));
}

TEST_F(NbxCancel, ASendThatAMatchedProbeHoldsIsNotWithdrawn)
{
    on_each_link(
        [&](int peer) {
            Buffer buffer{100'000, 1};
            MPI_Request request = start_send(buffer, {peer, 0, comm});
            hear(peer);
            MPI_Cancel(&request);
            tell(peer);
            EXPECT_FALSE(was_cancelled(finish(request)));
        },
        [&](int peer) {
            Buffer buffer{100'000};
            MPI_Message message = MPI_MESSAGE_NULL;
            MPI_Mprobe(peer, 0, comm, &message, MPI_STATUS_IGNORE);
            tell(peer);
            hear(peer);
            MPI_Mrecv(buffer.data(), buffer.count(), MPI_BYTE, &message, MPI_STATUS_IGNORE);
            EXPECT_EQ(buffer.difference_from(1), "");
        });
}

} // namespace
} // namespace nbx::test
