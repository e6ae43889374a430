// Messages from a rank to itself.
#include "p2p/fixture.hpp"

namespace nbx::test {
namespace {

P2P_SUITE(Self, every_style);

TEST_P(Self, EveryModeReachesAPostedReceive)
{
    const AttachedBuffer room{2 * mib};
    for (const Envelope me : {Envelope{rank, 2, comm}, {0, 2, MPI_COMM_SELF}}) {
        for (const Mode mode : every_mode) {
            for (const int size : size_classes) {
                Buffer buffer{size};
                MPI_Request request = start_receive(buffer, {MPI_ANY_SOURCE, 2, me.comm});
                send(bytes(size), 1, me, mode, GetParam());
                expect_status(finish(request), me.rank, 2, size);
                EXPECT_EQ(buffer.difference_from(1), "") << mode << ", " << size << " bytes";
            }
        }
    }
}

TEST_P(Self, EveryModeWaitsForALateReceive)
{
    const AttachedBuffer room{2 * mib};
    for (const Mode mode : unready_modes) {
        for (const int size : size_classes) {
            Buffer buffer{size, 1};
            MPI_Request request = start_send(buffer, {rank, 2, comm}, mode);
            expect_status(probe({MPI_ANY_SOURCE, MPI_ANY_TAG, comm}), rank, 2, size);
            EXPECT_FALSE(mode == Mode::synchronous && is_complete(request));
            expect_message({rank, 2, comm}, size, 1, GetParam());
            finish(request);
        }
    }
}

} // namespace
} // namespace nbx::test
