// Probes, and matched probes with their receives.
#include "p2p/fixture.hpp"

#include <deque>

namespace nbx::test {
namespace {

struct Matched {
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status{};
};

Matched match(Envelope from, Style style = Style::blocking)
{
    Matched matched;
    if (style == Style::blocking) {
        MPI_Mprobe(from.rank, from.tag, from.comm, &matched.message, &matched.status);
        return matched;
    }
    for (int found = 0; found == 0;) {
        MPI_Improbe(from.rank, from.tag, from.comm, &found, &matched.message, &matched.status);
    }
    return matched;
}

MPI_Status receive_matched(Buffer &buffer, Matched &matched, Style style = Style::blocking)
{
    MPI_Status status{};
    if (style == Style::blocking) {
        MPI_Mrecv(buffer.data(), buffer.count(), buffer.type(), &matched.message, &status);
    } else {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Imrecv(buffer.data(), buffer.count(), buffer.type(), &matched.message, &request);
        status = finish(request);
    }
    EXPECT_EQ(matched.message, MPI_MESSAGE_NULL);
    return status;
}

using Probes = P2pTest;

TEST_F(Probes, DescribeAMessageAndLeaveIt)
{
    for (const int size : every_size) {
        on_each_link(
            [&](int peer) {
                send(bytes(size), 1, {peer, 9, comm});
            },
            [&](int peer) {
                MPI_Status status{};
                for (int found = 0; found == 0;) {
                    MPI_Iprobe(peer, MPI_ANY_TAG, comm, &found, &status);
                }
                expect_status(status, peer, 9, size);
                expect_status(probe({MPI_ANY_SOURCE, 9, comm}), peer, 9, size);
                expect_message({peer, 9, comm}, size, 1);
            });
    }
}

TEST_F(Probes, FindNothingUnderAnotherEnvelope)
{
    Buffer buffer{8, 1};
    MPI_Request request = start_send(buffer, {right, 1, comm});
    probe({left, 1, comm});
    for (const Envelope other : {Envelope{left, 2, comm},
                                 {right, 1, comm},
                                 {MPI_ANY_SOURCE, 2, comm},
                                 {MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF},
                                 {left, 1, MPI_COMM_WORLD}}) {
        int found = 1;
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Improbe(other.rank, other.tag, other.comm, &found, &message, MPI_STATUS_IGNORE);
        EXPECT_EQ(found, 0);
        EXPECT_FALSE(is_waiting(other));
    }
    expect_message({left, 1, comm}, 8, 1);
    finish(request);
}

TEST_F(Probes, DoNotSeeWhatAPostedReceiveTakes)
{
    on_each_link(
        [&](int peer) {
            hear(peer);
            send(bytes(100'000), 1, {peer, 0, comm});
            send(bytes(20), 2, {peer, 0, comm});
        },
        [&](int peer) {
            Buffer buffer{100'000};
            MPI_Request request = start_receive(buffer, {peer, 0, comm});
            tell(peer);
            expect_status(probe({peer, 0, comm}), peer, 0, 20);
            expect_message({peer, 0, comm}, 20, 2);
            expect_status(finish(request), peer, 0, 100'000);
        });
}

constexpr std::array probe_styles{Style::blocking, Style::nonblocking};

P2P_SUITE(MatchedProbes, probe_styles);

TEST_P(MatchedProbes, TakeAMessageOutOfMatching)
{
    for (const Mode mode : {Mode::standard, Mode::synchronous}) {
        for (const int size : every_size) {
            on_each_link(
                [&](int peer) {
                    send(bytes(size), 1, {peer, 9, comm}, mode);
                },
                [&](int peer) {
                    Matched matched = match({peer, MPI_ANY_TAG, comm}, GetParam());
                    expect_status(matched.status, peer, 9, size);
                    Buffer buffer{mode == Mode::standard ? bytes(size) : scattered_bytes(size, types)};
                    expect_status(receive_matched(buffer, matched, GetParam()), peer, 9, size);
                    EXPECT_EQ(buffer.difference_from(1), "");
                });
        }
    }
}

TEST_P(MatchedProbes, AreReceivedInAnyOrder)
{
    std::deque<Buffer> out;
    std::vector<MPI_Request> sends;
    std::vector<Matched> held;
    for (const int size : every_size) {
        sends.push_back(start_send(out.emplace_back(size, size), {right, 0, comm}));
        held.push_back(match({MPI_ANY_SOURCE, 0, comm}, GetParam()));
    }
    EXPECT_FALSE(is_waiting({left, 0, comm}));
    for (std::size_t i = held.size(); i-- > 0;) {
        Buffer buffer{every_size.at(i)};
        expect_status(receive_matched(buffer, held[i], GetParam()), left, 0, buffer.size());
        EXPECT_EQ(buffer.difference_from(buffer.size()), "");
    }
    finish_all(sends);
}

TEST_P(MatchedProbes, OfTheNullProcessReceiveNothing)
{
    Matched matched = match({MPI_PROC_NULL, 0, comm}, GetParam());
    EXPECT_EQ(matched.message, MPI_MESSAGE_NO_PROC);
    Buffer buffer{8};
    expect_status(receive_matched(buffer, matched, GetParam()), MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

} // namespace
} // namespace nbx::test
