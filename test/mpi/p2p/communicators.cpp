// Messages stay in their communicator, and name their source by its ranks.
#include "p2p/fixture.hpp"

#include <deque>

namespace nbx::test {
namespace {

using Communicators = P2pTest;

TEST_F(Communicators, KeepTheirMessagesApart)
{
    std::vector<MPI_Comm> comms(70);
    for (MPI_Comm &each : comms) {
        MPI_Comm_dup(comm, &each);
    }
    std::deque<Buffer> buffers;
    std::vector<MPI_Request> sends;
    sends.reserve(comms.size());
    for (MPI_Comm each : comms) {
        sends.push_back(start_send(buffers.emplace_back(8, sends.size()), {right, 0, each}));
    }
    for (; !comms.empty(); comms.pop_back()) {
        expect_message({left, 0, comms.back()}, 8, comms.size() - 1);
        MPI_Comm_free(&comms.back());
    }
    finish_all(sends);
}

// Each takes the number of the one before it, with other members or another order.
TEST_F(Communicators, ReuseANumberWithOtherRanks)
{
    for (int round = 0; round < 6; ++round) {
        const Comm part = Comm::split(comm, round % 3 == 0 ? rank % 2 : 0, round % 2 == 0 ? rank : -rank);
        expect_messages_flow(part.get());
    }
}

// The first rank to leave the constructor sends at once, to ranks that are still inside it.
TEST_F(Communicators, TakeMessagesBeforeTheReceiverHasMadeThem)
{
    for (int round = 0; round < 30; ++round) {
        const int size = round % 3 == 0 ? eager_limit + 1 : 8;
        Buffer buffer{size, 1};
        MPI_Comm fresh = MPI_COMM_NULL;
        if (round % 2 == 0) {
            MPI_Comm_dup(comm, &fresh);
        } else {
            MPI_Request making = MPI_REQUEST_NULL;
            MPI_Comm_idup(comm, &fresh, &making);
            finish(making);
        }
        std::vector<MPI_Request> sends(ranks);
        for (int target = 0; target < ranks; ++target) {
            sends[target] = start_send(buffer, {target, round, fresh});
        }
        for (int source = 0; source < ranks; ++source) {
            expect_message({source, round, fresh}, size, 1);
        }
        finish_all(sends);
        MPI_Comm_free(&fresh);
    }
}

// Rank 1 against all the others, so that the two groups differ in size.
class Intercommunicators : public P2pTest {
protected:
    void SetUp() override
    {
        P2pTest::SetUp();
        const Comm side = Comm::split(comm, alone ? 1 : 0, 0);
        MPI_Intercomm_create(side.get(), 0, comm, alone ? 0 : 1, 0, &inter);
    }

    void TearDown() override
    {
        MPI_Comm_free(&inter);
        P2pTest::TearDown();
    }

    const bool alone = rank == 1;
    MPI_Comm inter = MPI_COMM_NULL;
};

TEST_F(Intercommunicators, CarryMessagesBothWays)
{
    expect_messages_flow(inter);
}

TEST_F(Intercommunicators, NameAWildcardsSourceInTheRemoteGroup)
{
    if (!alone) {
        send(bytes(50'000), rank_in(inter), {0, rank_in(inter), inter}, Mode::synchronous);
        return;
    }
    Ints counts(ranks - 1);
    for (int i = 0; i < ranks - 1; ++i) {
        const MPI_Status status = probe({MPI_ANY_SOURCE, MPI_ANY_TAG, inter});
        EXPECT_EQ(status.MPI_SOURCE, status.MPI_TAG);
        expect_message({status.MPI_SOURCE, status.MPI_TAG, inter}, 50'000, status.MPI_SOURCE);
        ++counts.at(status.MPI_SOURCE);
    }
    EXPECT_EQ(counts, Ints(ranks - 1, 1));
}

TEST_F(Intercommunicators, AreDuplicatedMergedAndReducedOver)
{
    std::array<MPI_Comm, 2> derived{};
    MPI_Comm_dup(inter, &derived.front());
    MPI_Intercomm_merge(inter, alone ? 0 : 1, &derived.back());
    for (MPI_Comm &each : derived) {
        expect_messages_flow(each);
        MPI_Comm_free(&each);
    }
    const int one = 1;
    int remote_ranks = 0;
    MPI_Allreduce(&one, &remote_ranks, 1, MPI_INT, MPI_SUM, inter);
    EXPECT_EQ(remote_ranks, alone ? ranks - 1 : 1);
}

} // namespace
} // namespace nbx::test
