#include "p2p/fixture.hpp"

#include <deque>

namespace nbx::test {
namespace {

struct Partners {
    Ints targets;
    Ints sources;
};

Partners partners_in(MPI_Comm comm)
{
    int is_inter = 0;
    MPI_Comm_test_inter(comm, &is_inter);
    if (is_inter != 0) {
        int remote_size = 0;
        MPI_Comm_remote_size(comm, &remote_size);
        return {counting_from(0, remote_size), counting_from(0, remote_size)};
    }
    const int ranks = size_of(comm);
    return {{(rank_in(comm) + 1) % ranks}, {(rank_in(comm) + ranks - 1) % ranks}};
}

} // namespace

void P2pTest::SetUp()
{
    ASSERT_GE(ranks, 3);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
}

void P2pTest::TearDown()
{
    if (comm != MPI_COMM_NULL) {
        MPI_Barrier(comm);
        EXPECT_FALSE(is_waiting({MPI_ANY_SOURCE, MPI_ANY_TAG, comm})) << "a message was left over";
        MPI_Comm_free(&comm);
    }
}

void P2pTest::on_each_link(const Role &sender, const Role &receiver) const
{
    for (const int from : {0, 1}) {
        SCOPED_TRACE("from rank " + std::to_string(from));
        if (rank == from) {
            sender(from + 1);
        } else if (rank == from + 1) {
            receiver(from);
        }
    }
}

void expect_status(const MPI_Status &status, int source, int tag, std::size_t bytes)
{
    MPI_Count received = -1;
    MPI_Get_elements_x(&status, MPI_BYTE, &received);
    EXPECT_EQ(status.MPI_SOURCE, source);
    EXPECT_EQ(status.MPI_TAG, tag);
    EXPECT_EQ(received, static_cast<MPI_Count>(bytes));
    EXPECT_FALSE(was_cancelled(status));
}

void expect_message(Envelope from, int size, std::uint64_t seed, Style style)
{
    SCOPED_TRACE(std::to_string(size) + " bytes with tag " + std::to_string(from.tag));
    Buffer buffer{size + 16};
    expect_status(receive(buffer, from, style), from.rank, from.tag, size);
    EXPECT_EQ(buffer.difference_from(seed, size), "");
}

void expect_messages_flow(MPI_Comm comm)
{
    const Partners partners = partners_in(comm);
    const int me = rank_in(comm);
    for (const int size : size_classes) {
        std::deque<Buffer> buffers;
        std::vector<MPI_Request> sends;
        for (const int target : partners.targets) {
            sends.push_back(start_send(buffers.emplace_back(size, 100 * me + target), {target, 5, comm}));
        }
        for (const int source : partners.sources) {
            expect_message({source, 5, comm}, size, 100 * source + me);
        }
        finish_all(sends);
    }
}

int error_class_of(int code)
{
    int error_class = MPI_SUCCESS;
    MPI_Error_class(code, &error_class);
    return error_class;
}

bool was_cancelled(const MPI_Status &status)
{
    int cancelled = 0;
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled != 0;
}

} // namespace nbx::test
