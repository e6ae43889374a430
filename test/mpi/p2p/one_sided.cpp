// Messages beside one-sided communication, and progress while a rank stays out of MPI.
#include "p2p/fixture.hpp"

#include "harness/cell.hpp"
#include "harness/epoch.hpp"

#include <deque>
#include <thread>

namespace nbx::test {
namespace {

constexpr std::array flavours{Flavour::allocate, Flavour::create, Flavour::dynamic};

void raise_flag(const Window &window, int target)
{
    const Epoch epoch{window, Sync::exclusive_lock, {target}, {}};
    Cell{window, target}.fetch_and(MPI_SUM, 1);
}

// Makes no MPI call, so only the progress thread can serve.
void compute_until_flag(const Window &window)
{
    while (*static_cast<const volatile int *>(window.local<int>().data()) == 0) {
        std::this_thread::yield();
    }
}

P2P_SUITE(WithWindows, flavours);

TEST_P(WithWindows, ARankBlockedInAReceiveServesThem)
{
    const Window window{GetParam(), sizeof(int)};
    on_each_link(
        [&](int peer) {
            for (int i = 0; i < 10; ++i) {
                raise_flag(window, peer);
            }
            send(bytes(8), 1, {peer, 0, comm});
        },
        [&](int peer) {
            expect_message({peer, 0, comm}, 8, 1);
        });
    EXPECT_EQ(window.load<int>(), Ints{rank == 1 || rank == 2 ? 10 : 0});
}

TEST_P(WithWindows, ARankBlockedInAFenceMovesItsMessages)
{
    const Window window{GetParam(), sizeof(int)};
    Buffer buffer{scattered_bytes(300'000, types)};
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank % 2 == 1) {
        request = start_receive(buffer, {rank - 1, 0, comm});
    } else if (rank + 1 < ranks) {
        send(bytes(300'000), 1, {rank + 1, 0, comm});
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window.get());
    finish(request);
    EXPECT_EQ(buffer.difference_from(1, rank % 2 == 1 ? buffer.size() : 0), "");
}

TEST_P(WithWindows, MessagesAndAccumulatesInterleave)
{
    constexpr int rounds = 100;
    const Window window{GetParam(), sizeof(int)};
    std::deque<Buffer> buffers;
    std::vector<MPI_Request> sends;
    {
        const Epoch epoch{window, Sync::lock_all};
        for (int round = 0; round < rounds; ++round) {
            static const int one = 1;
            MPI_Accumulate(&one, 1, MPI_INT, right, window.at(right), 1, MPI_INT, MPI_SUM, window.get());
            sends.push_back(start_send(buffers.emplace_back(round * 400, round), {right, 0, comm}));
        }
    }
    for (int round = 0; round < rounds; ++round) {
        expect_message({left, 0, comm}, round * 400, round);
    }
    finish_all(sends);
    EXPECT_EQ(window.load<int>(), Ints{rounds});
}

// Before the accumulate, the progress thread finds messages with a posted receive (tag 0) and without one.
TEST_P(WithWindows, TheHelperServesThemWhileMessagesWait)
{
    const Window window{GetParam(), sizeof(int)};
    const auto sender = [&](int peer) {
        std::deque<Buffer> buffers;
        std::vector<MPI_Request> sends;
        hear(peer);
        for (const int size : every_size) {
            sends.push_back(start_send(buffers.emplace_back(size, size), {peer, 0, comm}));
            sends.push_back(start_send(buffers.back(), {peer, 1, comm}));
        }
        raise_flag(window, peer);
        finish_all(sends);
    };
    on_each_link(sender, [&](int peer) {
        std::deque<Buffer> buffers;
        std::vector<MPI_Request> receives;
        for (const int size : every_size) {
            const Layout layout = size % 2 == 0 ? bytes(size) : Layout{size, types.resized(0, 2, MPI_BYTE)};
            receives.push_back(start_receive(buffers.emplace_back(layout), {peer, 0, comm}));
        }
        tell(peer);
        compute_until_flag(window);
        finish_all(receives);
        for (const Buffer &buffer : buffers) {
            EXPECT_EQ(buffer.difference_from(buffer.size()), "");
            expect_message({peer, 1, comm}, static_cast<int>(buffer.size()), buffer.size());
        }
    });
}

constexpr std::array bursts{5, 40, 1000};

P2P_SUITE(NbxBursts, bursts);

// The receiver does nothing one-sided until it has every message, so it sends the sender no wake-up.
TEST_P(NbxBursts, LeaveThoughTheSenderMakesNoFurtherCall)
{
    const Window window{Flavour::create, sizeof(int)};
    const Ints numbers = counting_from(0, GetParam());
    const auto sender = [&](int peer) {
        std::vector<MPI_Request> sends(numbers.size());
        window.local<int>()[0] = 0;
        hear(peer);
        for (const int &number : numbers) {
            MPI_Isend(&number, 1, MPI_INT, peer, 0, comm, &sends[number]);
        }
        compute_until_flag(window);
        finish_all(sends);
    };
    on_each_link(sender, [&](int peer) {
        Ints got(numbers.size(), -1);
        tell(peer);
        for (int &number : got) {
            MPI_Recv(&number, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
        }
        raise_flag(window, peer);
        EXPECT_EQ(difference(got, numbers), "");
    });
}

} // namespace
} // namespace nbx::test
