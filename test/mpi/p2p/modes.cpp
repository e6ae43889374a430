// The four send modes in each style, and what sets each mode apart.
#include "p2p/fixture.hpp"

#include <deque>

namespace nbx::test {
namespace {

P2P_SUITE(Styles, every_style);

TEST_P(Styles, EveryModeReachesAPostedReceive)
{
    const AttachedBuffer room{2 * mib};
    for (const Mode mode : every_mode) {
        for (const int size : every_size) {
            SCOPED_TRACE(testing::Message{} << mode << ", " << size << " bytes");
            on_each_link(
                [&](int peer) {
                    hear(peer);
                    send(bytes(size), size, {peer, 7, comm}, mode, GetParam());
                },
                [&](int peer) {
                    Buffer buffer{size};
                    MPI_Request request = start_receive(buffer, {peer, 7, comm}, GetParam());
                    tell(peer);
                    expect_status(finish(request), peer, 7, size);
                    EXPECT_EQ(buffer.difference_from(size), "");
                });
        }
    }
}

TEST_P(Styles, EveryModeWaitsForALateReceive)
{
    for (const Mode mode : unready_modes) {
        SCOPED_TRACE(mode);
        const AttachedBuffer room{2 * mib};
        for (const int size : every_size) {
            on_each_link(
                [&](int peer) {
                    send(bytes(size), size, {peer, 7, comm}, mode, GetParam());
                },
                [&](int peer) {
                    probe({peer, 7, comm});
                    expect_message({peer, 7, comm}, size, size, GetParam());
                });
        }
    }
}

using LongMessages = P2pTest;

// Over TCP, a part of these leaves before they are matched: all, one fragment, or nothing once too much is
// out.
TEST_F(LongMessages, ThatWaitAreReceivedInAnyOrder)
{
    for (const Ints &sizes : {Ints{100'000, 100'001, 100'002}, Ints{255 * kib, 40'000},
                              Ints{255 * kib + 1, 40'000}, Ints{4 * mib, 4 * mib + 1, 50'000}}) {
        const int count = static_cast<int>(sizes.size());
        on_each_link(
            [&](int peer) {
                std::deque<Buffer> buffers;
                std::vector<MPI_Request> sends(count);
                for (int tag = 0; tag < count; ++tag) {
                    sends[tag] = start_send(buffers.emplace_back(sizes[tag], tag), {peer, tag, comm});
                }
                tell(peer);
                for (int tag = count - 1; tag >= 0; --tag) {
                    finish(sends[tag]);
                    buffers[tag].reset();
                }
            },
            [&](int peer) {
                hear(peer);
                for (int tag = count - 1; tag >= 0; --tag) {
                    expect_message({peer, tag, comm}, sizes[tag], tag);
                }
            });
    }
}

TEST_P(Styles, ABufferedSendCompletesWithNoReceive)
{
    for (const int size : size_classes) {
        on_each_link(
            [&](int peer) {
                const AttachedBuffer room{static_cast<std::size_t>(size + MPI_BSEND_OVERHEAD)};
                send(scattered_bytes(size, types), 1, {peer, 0, comm}, Mode::buffered, GetParam());
                tell(peer);
            },
            [&](int peer) {
                hear(peer);
                expect_message({peer, 0, comm}, size, 1);
            });
    }
}

TEST_P(Styles, TheNullProcessSendsAndReceivesNothing)
{
    send(bytes(8), 1, {MPI_PROC_NULL, 3, comm}, Mode::synchronous, GetParam());
    Buffer buffer{8};
    expect_status(receive(buffer, {MPI_PROC_NULL, 3, comm}, GetParam()), MPI_PROC_NULL, MPI_ANY_TAG, 0);
    EXPECT_EQ(buffer.changes(), "");
}

using Modes = P2pTest;

// Short messages have a size limit for each transport, so no length is left out.
TEST_F(Modes, EveryShortLengthArrives)
{
    constexpr int longest = 600;
    on_each_link(
        [&](int peer) {
            for (int size = 0; size <= longest; ++size) {
                send(bytes(size), size, {peer, size, comm});
            }
        },
        [&](int peer) {
            for (int size = 0; size <= longest; ++size) {
                expect_message({peer, size, comm}, size, size);
            }
        });
}

TEST_F(Modes, ASynchronousSendOutlastsAProbe)
{
    for (const int size : size_classes) {
        on_each_link(
            [&](int peer) {
                Buffer buffer{size, 1};
                MPI_Request request = start_send(buffer, {peer, 0, comm}, Mode::synchronous);
                hear(peer);
                EXPECT_FALSE(is_complete(request)) << size << " bytes";
                tell(peer);
                finish(request);
            },
            [&](int peer) {
                probe({peer, 0, comm});
                tell(peer);
                hear(peer);
                expect_message({peer, 0, comm}, size, 1);
            });
    }
}

TEST_F(Modes, TheAttachedBufferIsUsedAgain)
{
    constexpr int size = 100'000;
    constexpr int rounds = 20;
    on_each_link(
        [&](int peer) {
            const AttachedBuffer room{3 * std::size_t{size + MPI_BSEND_OVERHEAD}};
            for (int round = 0; round < rounds; ++round) {
                send(bytes(size), round, {peer, 0, comm}, Mode::buffered);
                hear(peer);
            }
        },
        [&](int peer) {
            for (int round = 0; round < rounds; ++round) {
                expect_message({peer, 0, comm}, size, round);
                tell(peer);
            }
        });
}

using NbxModes = P2pTest;

TEST_F(NbxModes, ABufferedSendWithNoRoomIsRefusedAndDoesNoHarm)
{
    const AttachedBuffer room{4 * kib};
    Buffer buffer{300'000, 1};
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int code = MPI_Bsend(buffer.data(), buffer.count(), MPI_BYTE, right, 0, comm);
    EXPECT_EQ(error_class_of(code), MPI_ERR_BUFFER);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    expect_messages_flow(comm);
}

TEST_F(Modes, SendAndReceiveInOneCall)
{
    for (const int size : size_classes) {
        Buffer out{size, static_cast<std::uint64_t>(rank)};
        Buffer in{scattered_bytes(size, types)};
        MPI_Status status{};
        MPI_Sendrecv(out.data(), size, MPI_BYTE, right, 1, in.data(), 1, in.type(), left, 1, comm, &status);
        expect_status(status, left, 1, size);
        EXPECT_EQ(in.difference_from(left), "");

        MPI_Sendrecv_replace(in.data(), 1, in.type(), left, 2, right, 2, comm, &status);
        expect_status(status, right, 2, size);
        EXPECT_EQ(in.difference_from(rank), "");
    }
}

} // namespace
} // namespace nbx::test
