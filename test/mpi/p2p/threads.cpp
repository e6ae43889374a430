// Several threads in MPI at once. These need --thread-multiple.
#include "p2p/fixture.hpp"

#include <atomic>
#include <thread>

namespace nbx::test {
namespace {

constexpr int thread_count = 3;
constexpr int rounds = 30;

int size_for(int round)
{
    return size_classes.at(round % size_classes.size());
}

void in_threads(const std::function<void(int thread)> &work)
{
    std::array<std::jthread, thread_count> threads;
    for (int thread = 0; thread < thread_count; ++thread) {
        threads.at(thread) = std::jthread{work, thread};
    }
}

class Threads : public P2pTest {
protected:
    void SetUp() override
    {
        int level = MPI_THREAD_SINGLE;
        MPI_Query_thread(&level);
        ASSERT_EQ(level, MPI_THREAD_MULTIPLE);
        P2pTest::SetUp();
    }
};

TEST_F(Threads, ShareACommunicatorByTag)
{
    in_threads([&](int thread) {
        for (int round = 0; round < rounds; ++round) {
            Datatypes own;
            const int size = size_for(round);
            Buffer buffer{round % 4 == 0 ? scattered_bytes(size, own) : bytes(size), 100U * thread + round};
            MPI_Request request = start_send(buffer, {right, thread, comm}, unready_modes.at(round % 2));
            expect_message({left, thread, comm}, size, 100 * thread + round, every_style.at(round % 3));
            finish(request);
        }
    });
}

TEST_F(Threads, MakeAndUseCommunicatorsOfTheirOwn)
{
    std::array<MPI_Comm, thread_count> parents{};
    for (MPI_Comm &parent : parents) {
        MPI_Comm_dup(comm, &parent);
    }
    in_threads([&](int thread) {
        for (int round = 0; round < 3; ++round) {
            const Comm own = Comm::split(parents.at(thread), 0, round % 2 == 0 ? rank : -rank);
            expect_messages_flow(own.get());
        }
        MPI_Comm_free(&parents.at(thread));
    });
}

TEST_F(Threads, EachMessageGoesToOneMatchedProbe)
{
    std::array<std::atomic<int>, thread_count * rounds> receipts{};
    const std::jthread sender{[&] {
        for (int tag = 0; tag < thread_count * rounds; ++tag) {
            send(bytes(size_for(tag)), tag, {right, tag, comm});
        }
    }};
    in_threads([&](int) {
        for (int round = 0; round < rounds; ++round) {
            MPI_Message message = MPI_MESSAGE_NULL;
            MPI_Status status{};
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message, &status);
            Buffer buffer{size_for(status.MPI_TAG)};
            MPI_Mrecv(buffer.data(), buffer.count(), MPI_BYTE, &message, MPI_STATUS_IGNORE);
            EXPECT_EQ(buffer.difference_from(status.MPI_TAG), "");
            ++receipts.at(status.MPI_TAG);
        }
    });
    EXPECT_EQ(Ints(receipts.begin(), receipts.end()), Ints(receipts.size(), 1));
}

TEST_F(Threads, OneReceivesWhatAnotherSendsToTheSameRank)
{
    const std::jthread sender{[&] {
        for (int round = 0; round < rounds; ++round) {
            send(bytes(size_for(round)), round, {rank, 0, comm}, Mode::synchronous);
        }
    }};
    for (int round = 0; round < rounds; ++round) {
        expect_message({rank, 0, comm}, size_for(round), round);
    }
}

// The program orders these sends, so MPI must too.
TEST_F(Threads, SendsFromSuccessiveThreadsKeepTheirOrder)
{
    std::vector<Buffer> buffers;
    buffers.reserve(rounds);
    std::vector<MPI_Request> sends(rounds);
    for (int round = 0; round < rounds; ++round) {
        Buffer &buffer = buffers.emplace_back(size_for(round), round);
        std::jthread{[&] { sends[round] = start_send(buffer, {right, 0, comm}); }}.join();
    }
    for (int round = 0; round < rounds; ++round) {
        expect_message({left, 0, comm}, size_for(round), round);
    }
    finish_all(sends);
}

TEST_F(Threads, OneFreesTheDatatypeThatAnotherIsSending)
{
    constexpr int count = 20'000;
    const auto uneven_blocks = [](Datatypes &owner) { return owner.indexed({1, 3, 2}, {0, 2, 9}, MPI_INT); };
    on_each_link(
        [&](int peer) {
            Buffer buffer{{count, uneven_blocks(types)}, 1};
            Datatypes doomed;
            const std::jthread sender{
                [&, type = uneven_blocks(doomed)] { MPI_Ssend(buffer.data(), count, type, peer, 0, comm); }};
            hear(peer);
            doomed.free_all();
            doomed.indexed({1, 2, 3}, {0, 3, 8}, MPI_INT); // takes the freed type's memory
            tell(peer);
        },
        [&](int peer) {
            probe({peer, 0, comm});
            tell(peer);
            hear(peer);
            expect_message({peer, 0, comm}, 6 * sizeof(int) * count, 1);
        });
}

// The other thread polls all the time, so it is often the one that finishes the send.
TEST_F(Threads, TheRoomOfABufferedSendIsFreeOnceItsReplyHasCome)
{
    constexpr int size = 80'000;
    const AttachedBuffer room{size + MPI_BSEND_OVERHEAD};
    Buffer buffer{size};
    on_each_link(
        [&](int peer) {
            const std::jthread listener{[&] { await_notice(peer, comm); }};
            for (int round = 0; round < 300; ++round) {
                start_send(buffer, {peer, 1, comm}, Mode::buffered, Style::blocking);
                expect_message({peer, 2, comm}, 0, 0);
            }
        },
        [&](int peer) {
            for (int round = 0; round < 300; ++round) {
                receive(buffer, {peer, 1, comm});
                send(bytes(0), 0, {peer, 2, comm});
            }
            notify(peer, comm);
        });
}

TEST_F(Threads, OneCancelsTheReceiveThatAnotherWaitsFor)
{
    Buffer buffer{8};
    MPI_Request request = start_receive(buffer, {left, 0, comm}, Style::persistent);
    MPI_Status status{};
    {
        const std::jthread waiter{[&status, copy = request]() mutable { MPI_Wait(&copy, &status); }};
        expect_messages_flow(comm);
        MPI_Cancel(&request);
    }
    MPI_Request_free(&request);
    EXPECT_TRUE(was_cancelled(status));
}

} // namespace
} // namespace nbx::test
