// Open MPI's collectives, which are made of the pml's messages. The parameter is a count of ints.
#include "p2p/fixture.hpp"

namespace nbx::test {
namespace {

constexpr std::array counts{1, 2000, 70'000};

P2P_SUITE(Collectives, counts);

Ints multiples_of(int factor, int count)
{
    Ints values = counting_from(0, count);
    for (int &value : values) {
        value *= factor;
    }
    return values;
}

TEST_P(Collectives, Broadcast)
{
    for (int root = 0; root < ranks; ++root) {
        Buffer buffer{{1, types.vector(GetParam(), 1, 2, MPI_INT)}};
        if (rank == root) {
            buffer.fill(root);
        }
        MPI_Bcast(buffer.data(), buffer.count(), buffer.type(), root, comm);
        EXPECT_EQ(buffer.difference_from(root), "");
    }
}

TEST_P(Collectives, Reductions)
{
    const int count = GetParam();
    const Ints mine = counting_from(0, count);
    Ints result(count, -1);
    MPI_Reduce(mine.data(), result.data(), count, MPI_INT, MPI_SUM, 1, comm);
    EXPECT_EQ(difference(result, rank == 1 ? multiples_of(ranks, count) : Ints(count, -1)), "");
    MPI_Scan(mine.data(), result.data(), count, MPI_INT, MPI_SUM, comm);
    EXPECT_EQ(difference(result, multiples_of(rank + 1, count)), "");
    MPI_Allreduce(mine.data(), result.data(), count, MPI_INT, MPI_SUM, comm);
    EXPECT_EQ(difference(result, multiples_of(ranks, count)), "");
}

TEST_P(Collectives, ScatterAndGather)
{
    const int count = GetParam();
    const Ints whole = counting_from(0, count * ranks);
    Ints part(count, -1);
    MPI_Scatter(whole.data(), count, MPI_INT, part.data(), count, MPI_INT, 2, comm);
    EXPECT_EQ(difference(part, counting_from(rank * count, count)), "");
    Ints gathered(whole.size(), -1);
    MPI_Allgather(part.data(), count, MPI_INT, gathered.data(), count, MPI_INT, comm);
    EXPECT_EQ(difference(gathered, whole), "");
}

TEST_P(Collectives, AllToAll)
{
    const int count = GetParam();
    const Ints out = counting_from(rank * count * ranks, count * ranks);
    Ints in(out.size(), -1);
    MPI_Alltoall(out.data(), count, MPI_INT, in.data(), count, MPI_INT, comm);
    for (int source = 0; source < ranks; ++source) {
        const Ints block(in.begin() + source * count, in.begin() + (source + 1) * count);
        EXPECT_EQ(difference(block, counting_from((source * ranks + rank) * count, count)), "");
    }
}

TEST_P(Collectives, NonblockingOnesOverlapEachOtherAndMessages)
{
    const int count = GetParam();
    Ints sums = counting_from(0, count);
    Ints news = counting_from(rank, count);
    std::vector<MPI_Request> requests(3);
    MPI_Iallreduce(MPI_IN_PLACE, sums.data(), count, MPI_INT, MPI_SUM, comm, &requests.at(0));
    MPI_Ibcast(news.data(), count, MPI_INT, 2, comm, &requests.at(1));
    MPI_Ibarrier(comm, &requests.at(2));
    expect_messages_flow(comm);
    finish_all(requests);
    EXPECT_EQ(difference(sums, multiples_of(ranks, count)), "");
    EXPECT_EQ(difference(news, counting_from(2, count)), "");
}

} // namespace
} // namespace nbx::test
