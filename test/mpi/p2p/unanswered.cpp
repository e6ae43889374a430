// Long messages whose sends finish with no answer. Run these with ranks 0 and 1 on two hosts, over TCP.
#include "p2p/fixture.hpp"

namespace nbx::test {
namespace {

constexpr int longest = 128 * kib;

class NbxUnanswered : public P2pTest {
protected:
    void across_hosts(const std::function<void()> &sender, const std::function<void()> &receiver) const
    {
        // The answer to a synchronous send returns whatever allowance the test has used so far.
        if (rank == 0) {
            send(bytes(0), 0, {1, 1, comm}, Mode::synchronous);
            sender();
        } else if (rank == 1) {
            expect_message({0, 1, comm}, 0, 0);
            receiver();
        }
    }

    // Sends two messages of the longest size, which the receiver matches only once both sends have finished.
    void use_whole_allowance(Style style) const
    {
        across_hosts(
            [&] {
                send(bytes(longest), 1, {1, 0, comm}, Mode::standard, style);
                send(bytes(longest), 2, {1, 0, comm}, Mode::standard, style);
                tell(1);
            },
            [&] {
                hear(0);
                expect_message({0, 0, comm}, longest, 1);
                expect_message({0, 0, comm}, longest, 2);
            });
    }
};

TEST_F(NbxUnanswered, TwoSendsFinishBeforeTheirReceivesAgainAndAgain)
{
    for (const Style style : every_style) {
        use_whole_allowance(style);
    }
}

TEST_F(NbxUnanswered, AThirdOrALongerOneWaits)
{
    for (const std::vector<int> &sizes : {std::vector{longest, longest, eager_limit + 1}, {longest + 1}}) {
        across_hosts(
            [&] {
                for (std::size_t index = 0; index + 1 < sizes.size(); ++index) {
                    send(bytes(sizes[index]), 1, {1, 0, comm});
                }
                Buffer last{sizes.back(), 1};
                MPI_Request request = start_send(last, {1, 0, comm});
                send(bytes(0), 0, {1, 1, comm}, Mode::synchronous);
                EXPECT_FALSE(is_complete(request));
                tell(1);
                finish(request);
            },
            [&] {
                expect_message({0, 1, comm}, 0, 0);
                hear(0);
                for (const int size : sizes) {
                    expect_message({0, 0, comm}, size, 1);
                }
            });
    }
}

// Both send first, so this would deadlock if the refunds did not travel with the messages.
TEST_F(NbxUnanswered, AnExchangeNeverRunsOutOfAllowance)
{
    across_hosts([] {}, [] {});
    for (int round = 0; rank < 2 && round < 20; ++round) {
        send(bytes(longest), round, {1 - rank, 0, comm});
        expect_message({1 - rank, 0, comm}, longest, round);
    }
}

TEST_F(NbxUnanswered, AFinishedSendIsCancelledUnlessItWasMatched)
{
    for (const bool is_matched : {false, true, false}) {
        across_hosts(
            [&] {
                Buffer buffer{longest, 1};
                MPI_Request request = start_send(buffer, {1, 0, comm});
                hear(1);
                while (!is_complete(request)) {
                }
                MPI_Cancel(&request);
                EXPECT_EQ(was_cancelled(finish(request)), !is_matched);
            },
            [&] {
                probe({0, 0, comm});
                if (is_matched) {
                    expect_message({0, 0, comm}, longest, 1);
                }
                tell(0);
            });
        use_whole_allowance(Style::blocking);
    }
}

} // namespace
} // namespace nbx::test
