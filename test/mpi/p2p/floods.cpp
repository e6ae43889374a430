// Many more messages, or receives, than any queue was sized for.
#include "p2p/fixture.hpp"

namespace nbx::test {
namespace {

class Floods : public P2pTest {
protected:
    // Message i holds i, and has it as its tag.
    void send_numbers(int count, int peer, decltype(MPI_Isend) call,
                      const std::function<void()> &once_started) const
    {
        const Ints numbers = counting_from(0, count);
        std::vector<MPI_Request> sends(count);
        for (int i = 0; i < count; ++i) {
            call(&numbers[i], 1, MPI_INT, peer, i, comm, &sends[i]);
        }
        once_started();
        MPI_Waitall(count, sends.data(), MPI_STATUSES_IGNORE);
    }

    void expect_waiting_messages_arrive(int count, decltype(MPI_Isend) call) const
    {
        on_each_link([&](int peer) { send_numbers(count, peer, call, [&] { tell(peer); }); },
                     [&](int peer) {
                         hear(peer);
                         probe({peer, count - 1, comm});
                         Ints numbers(count, -1);
                         for (int &number : numbers) {
                             MPI_Recv(&number, 1, MPI_INT, peer, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
                         }
                         EXPECT_EQ(difference(numbers, counting_from(0, count)), "");
                     });
    }
};

TEST_F(Floods, OfUnexpectedMessages)
{
    expect_waiting_messages_arrive(100'000, MPI_Isend);
}

TEST_F(Floods, OfUnexpectedSynchronousMessages)
{
    expect_waiting_messages_arrive(3000, MPI_Issend);
}

TEST_F(Floods, OfPostedReceives)
{
    constexpr int count = 100'000;
    on_each_link(
        [&](int peer) {
            hear(peer);
            send_numbers(count, peer, MPI_Isend, [] {});
        },
        [&](int peer) {
            Ints numbers(count, -1);
            std::vector<MPI_Request> receives(count);
            for (int i = 0; i < count; ++i) {
                MPI_Irecv(&numbers[i], 1, MPI_INT, i % 2 == 0 ? peer : MPI_ANY_SOURCE, i, comm, &receives[i]);
            }
            tell(peer);
            MPI_Waitall(count, receives.data(), MPI_STATUSES_IGNORE);
            EXPECT_EQ(difference(numbers, counting_from(0, count)), "");
        });
}

// Every shared-memory queue is full at once, in both directions.
TEST_F(Floods, FromEveryRankToEveryRank)
{
    constexpr int each = 100;
    Buffer out{5000, static_cast<std::uint64_t>(rank)};
    std::vector<MPI_Request> sends(each * ranks);
    for (int i = 0; i < each * ranks; ++i) {
        sends[i] = start_send(out, {i % ranks, i / ranks, comm});
    }
    for (int i = 0; i < each * ranks; ++i) {
        expect_message({i % ranks, i / ranks, comm}, out.count(), i % ranks);
    }
    finish_all(sends);
}

} // namespace
} // namespace nbx::test
