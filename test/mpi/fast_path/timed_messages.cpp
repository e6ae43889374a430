// Long messages on one host, for which the receiver times both protocols. Two ranks on pml/nbx, with
// mpi_yield_when_idle off. Each test has a size of its own, and so starts with no history of trials.
#include "harness/bytes.hpp"
#include "harness/counters.hpp"
#include "harness/own_core.hpp"
#include "harness/stopping.hpp"

#include <algorithm>

namespace nbx::test {
namespace {

constexpr int turns_before_a_trial = 32;
constexpr int copies_in_a_trial = 3;

class TimedMessages : public testing::Test {
protected:
    enum class Receive : bool { nonblocking, blocking };

    // Where the kernel refuses cross-memory copies, all messages take fragments.
    void SetUp() override
    {
        if (gather_from_all(streamed_of(1, 5 * mib, Receive::blocking), MPI_COMM_WORLD)[1] != 0) {
            GTEST_SKIP() << "cross-memory attach is forbidden here";
        }
    }

    void send_to_rank_1(int count, int bytes, Receive style) const
    {
        std::vector<char> buffer(bytes);
        for (int round = 1; round <= count; ++round) {
            MPI_Request request = MPI_REQUEST_NULL;
            if (rank == 0) {
                std::ranges::fill(buffer, static_cast<char>(round));
                MPI_Send(buffer.data(), bytes, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
            } else if (style == Receive::blocking) {
                MPI_Recv(buffer.data(), bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            } else {
                MPI_Irecv(buffer.data(), bytes, MPI_CHAR, 0, 0, MPI_COMM_WORLD, &request);
                MPI_Wait(&request, MPI_STATUS_IGNORE);
            }
            EXPECT_EQ(std::ranges::count(buffer, static_cast<char>(round)), bytes);
        }
    }

    static int streamed_during(const std::function<void()> &action)
    {
        return static_cast<int>(counted_during(action, "pml_nbx_")["streamed_receives"]);
    }
    int streamed_of(int count, int bytes, Receive style) const
    {
        return streamed_during([&] { send_to_rank_1(count, bytes, style); });
    }

    const int rank = rank_in(MPI_COMM_WORLD);
    const OwnCore core{rank};
};

TEST_F(TimedMessages, TryFragmentsBetweenBlockingCalls)
{
    constexpr int bytes = 300 * kib;
    EXPECT_EQ(streamed_of(turns_before_a_trial + copies_in_a_trial, bytes, Receive::blocking), 0);
    EXPECT_EQ(streamed_of(3, bytes, Receive::blocking), rank == 1 ? 3 : 0);
    send_to_rank_1(300, bytes, Receive::blocking);
}

TEST_F(TimedMessages, AreCopiedToANonblockingReceiveIfTheyMightNotFitTheQueue)
{
    EXPECT_EQ(streamed_of(100, 256 * kib + 1, Receive::nonblocking), 0);
}

// Whether the sender takes a tentative CTS in time is a race, so this goes on until it has.
TEST_F(TimedMessages, TryFragmentsInAnExchange)
{
    constexpr int bytes = 64 * kib;
    std::vector<char> out(bytes);
    std::vector<char> in(bytes);
    const auto exchange_often = [&] {
        for (int round = 0; round < 300; ++round) {
            std::array<MPI_Request, 2> requests{};
            std::ranges::fill(out, static_cast<char>(2 * round + rank));
            MPI_Irecv(in.data(), bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &requests.front());
            MPI_Isend(out.data(), bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &requests.back());
            MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
            std::ranges::fill(out, -1); // which a late copy would bring
            EXPECT_EQ(std::ranges::count(in, static_cast<char>(2 * round + 1 - rank)), bytes);
        }
    };
    int streamed = 0;
    for (int tries = 0; tries < 200 && streamed == 0; ++tries) {
        streamed = streamed_during(exchange_often);
        MPI_Allreduce(MPI_IN_PLACE, &streamed, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    EXPECT_GT(streamed, 0);
}

// Two trials fall on these. The sender then finds the withdrawn CTSs, and must not act on them.
TEST_F(TimedMessages, ReachAReceiverWhileTheSenderIsStopped)
{
    constexpr int bytes = 100 * kib;
    constexpr int count = 3 * turns_before_a_trial;
    std::vector<char> buffer(bytes, rank == 1 ? 7 : 0);
    std::vector<MPI_Request> sends(rank == 1 ? count : 0);
    for (MPI_Request &send : sends) {
        MPI_Isend(buffer.data(), bytes, MPI_CHAR, 0, 1, MPI_COMM_WORLD, &send);
    }
    const auto receive_all = [&] {
        for (int message = 0; message < count; ++message) {
            std::ranges::fill(buffer, 0);
            MPI_Recv(buffer.data(), bytes, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            EXPECT_EQ(std::ranges::count(buffer, 7), bytes);
        }
    };
    while_stopped(1, MPI_COMM_WORLD, [&] { EXPECT_EQ(streamed_during(receive_all), 0); });
    MPI_Waitall(static_cast<int>(sends.size()), sends.data(), MPI_STATUSES_IGNORE);
}

// The reverse: once a receive has matched, the sender does not need the receiver's program. The strided
// message keeps the sender busy, so that it leaves a tentative CTS for the other one alone.
TEST_F(TimedMessages, LeaveASenderWhileTheReceiverIsOutsideMpi)
{
    constexpr int bytes = 256 * kib;
    MPI_Datatype strided = MPI_DATATYPE_NULL;
    MPI_Type_vector(64 * kib, 1, 2, MPI_CHAR, &strided);
    MPI_Type_commit(&strided);
    for (int round = 1; round <= turns_before_a_trial + 2 * copies_in_a_trial; ++round) {
        std::vector<char> buffer(bytes, static_cast<char>(rank == 0 ? round : 0));
        std::vector<char> other(bytes);
        std::array requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        if (rank == 0) {
            MPI_Isend(other.data(), 1, strided, 1, 2, MPI_COMM_WORLD, &requests.front());
            MPI_Isend(buffer.data(), bytes, MPI_CHAR, 1, 3, MPI_COMM_WORLD, &requests.back());
        }
        const auto match = [&] {
            MPI_Irecv(other.data(), 1, strided, 0, 2, MPI_COMM_WORLD, &requests.front());
            MPI_Irecv(buffer.data(), bytes, MPI_CHAR, 0, 3, MPI_COMM_WORLD, &requests.back());
        };
        const auto finish = [&] { MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE); };
        while_outside_mpi(MPI_COMM_WORLD, finish, match);
        finish();
        EXPECT_EQ(std::ranges::count(buffer, static_cast<char>(round)), bytes);
    }
    MPI_Type_free(&strided);
}

} // namespace
} // namespace nbx::test
