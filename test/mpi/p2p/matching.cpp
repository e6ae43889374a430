// Which receive gets which message: wildcards, tags and order.
#include "p2p/fixture.hpp"

#include <climits>
#include <deque>

namespace nbx::test {
namespace {

int largest_tag()
{
    int *bound = nullptr;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    return *bound;
}

// Long enough to fill a shared-memory queue. Runs of small messages follow the large and synchronous ones.
constexpr int stream_length = 150;

int size_in_stream(int index)
{
    return index % 7 == 0 ? every_size.at(index / 7 % every_size.size()) : index;
}

class Matching : public P2pTest {
protected:
    void send_stream(int peer, const std::function<void()> &once_started) const
    {
        const AttachedBuffer room{4 * mib};
        std::deque<Buffer> buffers;
        std::vector<MPI_Request> sends;
        for (int i = 0; i < stream_length; ++i) {
            const Mode mode = i % 11 < 3 ? unready_modes.at(i % 11) : Mode::standard;
            const Style style =
                mode == Mode::buffered ? Style::blocking : every_style.at(i % 13 == 0 ? 2 : 1);
            sends.push_back(
                start_send(buffers.emplace_back(size_in_stream(i), i), {peer, i % 3, comm}, mode, style));
        }
        once_started();
        finish_all(sends);
    }
};

TEST_F(Matching, WaitingMessagesKeepTheirOrderAcrossSizesAndModes)
{
    on_each_link(
        [&](int peer) { send_stream(peer, [&] { tell(peer); }); },
        [&](int peer) {
            hear(peer);
            for (int i = 0; i < stream_length; ++i) {
                Buffer buffer{size_in_stream(i)};
                expect_status(receive(buffer, {peer, MPI_ANY_TAG, comm}), peer, i % 3, buffer.size());
                EXPECT_EQ(buffer.difference_from(i), "") << "message " << i;
            }
        });
}

TEST_F(Matching, PostedReceivesKeepTheirOrderWhateverTheirWildcards)
{
    on_each_link(
        [&](int peer) {
            hear(peer);
            send_stream(peer, [] {});
        },
        [&](int peer) {
            std::deque<Buffer> buffers;
            std::vector<MPI_Request> receives;
            for (int i = 0; i < stream_length; ++i) {
                const Envelope from{i % 2 == 0 ? peer : MPI_ANY_SOURCE, i % 4 < 2 ? i % 3 : MPI_ANY_TAG,
                                    comm};
                receives.push_back(start_receive(buffers.emplace_back(size_in_stream(i)), from));
            }
            tell(peer);
            for (int i = 0; i < stream_length; ++i) {
                expect_status(finish(receives[i]), peer, i % 3, buffers[i].size());
                EXPECT_EQ(buffers[i].difference_from(i), "") << "message " << i;
            }
        });
}

TEST_F(Matching, ATagPicksMessagesOutOfOrder)
{
    on_each_link([&](int peer) { send_stream(peer, [] {}); },
                 [&](int peer) {
                     for (const int tag : {2, 0, 1}) {
                         for (int i = tag; i < stream_length; i += 3) {
                             expect_message({peer, tag, comm}, size_in_stream(i), i);
                         }
                     }
                 });
}

TEST_F(Matching, ABlockingSendDoesNotOvertakeABurst)
{
    for (const int burst : {3, 5, 40, 100}) {
        on_each_link(
            [&](int peer) {
                std::deque<Buffer> buffers;
                std::vector<MPI_Request> sends(burst);
                for (int i = 0; i < burst; ++i) {
                    sends[i] = start_send(buffers.emplace_back(8, i), {peer, 0, comm});
                }
                send(bytes(8), burst, {peer, 0, comm});
                finish_all(sends);
            },
            [&](int peer) {
                for (int i = 0; i <= burst; ++i) {
                    expect_message({peer, 0, comm}, 8, i);
                }
            });
    }
}

TEST_F(Matching, AnySourceKeepsEachSendersOrder)
{
    constexpr int each = 60;
    if (rank != 0) {
        for (int i = 0; i < each; ++i) {
            send(bytes(size_in_stream(i)), 1000 * rank + i, {0, i, comm});
        }
        return;
    }
    Ints next(ranks);
    Buffer buffer{size_in_stream(56)};
    for (int received = 0; received < each * (ranks - 1); ++received) {
        buffer.reset();
        const MPI_Status status = receive(buffer, {MPI_ANY_SOURCE, MPI_ANY_TAG, comm});
        const int i = next.at(status.MPI_SOURCE)++;
        expect_status(status, status.MPI_SOURCE, i, size_in_stream(i));
        EXPECT_EQ(buffer.difference_from(1000 * status.MPI_SOURCE + i, size_in_stream(i)), "");
    }
}

TEST_F(Matching, AnyTagLeavesCollectivesAlone)
{
    Buffer buffer{8};
    MPI_Request wildcard = start_receive(buffer, {MPI_ANY_SOURCE, MPI_ANY_TAG, comm});
    Ints sums(20'000, 1);
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_INT, MPI_SUM, comm);
    EXPECT_EQ(difference(sums, Ints(sums.size(), ranks)), "");
    EXPECT_FALSE(is_complete(wildcard));
    MPI_Barrier(comm);
    send(bytes(8), 1, {right, 3, comm});
    expect_status(finish(wildcard), left, 3, 8);
}

TEST_F(Matching, AnyTagDoesNotFindACollectivesWaitingMessage)
{
    int value = rank;
    MPI_Request broadcast = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Ibcast(&value, 1, MPI_INT, 0, comm, &broadcast);
    }
    expect_messages_flow(MPI_COMM_WORLD);
    EXPECT_FALSE(is_waiting({MPI_ANY_SOURCE, MPI_ANY_TAG, comm}));
    EXPECT_FALSE(is_waiting({0, MPI_ANY_TAG, comm}));
    if (rank != 0) {
        MPI_Ibcast(&value, 1, MPI_INT, 0, comm, &broadcast);
    }
    finish(broadcast);
    EXPECT_EQ(value, 0);
}

TEST_F(Matching, EveryBitOfATagCounts)
{
    Ints tags{0, largest_tag()};
    for (int bit = 0; bit < 31 && 1 << bit < largest_tag(); ++bit) {
        tags.push_back(1 << bit);
    }
    std::deque<Buffer> buffers;
    std::vector<MPI_Request> sends;
    for (const int tag : tags) {
        sends.push_back(start_send(buffers.emplace_back(8, tag), {right, tag, comm}));
    }
    for (; !tags.empty(); tags.pop_back()) {
        expect_message({left, tags.back(), comm}, 8, tags.back());
    }
    finish_all(sends);
}

TEST(NbxLimits, TagsGoUpToTheLargestInt)
{
    EXPECT_EQ(largest_tag(), INT_MAX);
}

} // namespace
} // namespace nbx::test
