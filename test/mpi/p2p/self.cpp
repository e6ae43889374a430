// Messages from a rank to itself.
#include "p2p/fixture.hpp"

#include <mpi-ext.h>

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

// Unlike MPI_Test, MPI_Testsome looks only before it makes progress.
TEST_P(Self, ABlockingSendCompletesThePostedReceive)
{
    for (const Mode mode : {Mode::standard, Mode::synchronous}) {
        Buffer buffer{8};
        MPI_Request request = start_receive(buffer, {rank, 2, comm});
        const Bytes data(8);
        (mode == Mode::standard ? MPI_Send : MPI_Ssend)(data.data(), 8, MPI_BYTE, rank, 2, comm);
        int complete = 0;
        int index = 0;
        MPI_Testsome(1, &request, &complete, &index, MPI_STATUSES_IGNORE);
        EXPECT_EQ(complete, 1) << mode;
    }
}

#ifdef OMPI_HAVE_MPI_EXT_FTMPI
TEST_P(Self, ARevokedCommunicatorSaysSo)
{
    MPI_Comm copy = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
    MPIX_Comm_revoke(copy);
    int is_revoked = 0;
    MPIX_Comm_is_revoked(copy, &is_revoked);
    EXPECT_TRUE(is_revoked);
    EXPECT_EQ(MPI_Send(nullptr, 0, MPI_BYTE, 0, 0, copy), MPIX_ERR_REVOKED);
    MPI_Comm_free(&copy);
}
#endif

} // namespace
} // namespace nbx::test
