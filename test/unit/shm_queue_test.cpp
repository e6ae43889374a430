// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/queue.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace nbx {
namespace {

static_assert(sizeof(ShmQueue) < 1.35 * (1 << 20), "docs/limits.md states the size, for any number of ranks");

std::vector<Blob> take_all(ShmQueue &queue)
{
    std::vector<Blob> messages;
    while (queue.take([&](ClientId, Bytes message) {
        messages.emplace_back(message.begin(), message.end());
        return true;
    }) != 0) {
    }
    return messages;
}

std::size_t post_until_full(ShmSender &sender, std::size_t size)
{
    std::size_t posted = 0;
    while (sender.try_post(ClientId{}, Blob(size), {})) {
        ++posted;
    }
    return posted;
}

TEST(ShmQueue, RefusesMessagesWhenFull)
{
    constexpr std::size_t longest_at_once = 24;
    const auto queue = std::make_unique<ShmQueue>();
    ShmSender sender{queue.get()};
    for (int lap = 0; lap < 3; ++lap) {
        EXPECT_EQ(post_until_full(sender, 8), ShmQueue::cells_in_lane);
        EXPECT_FALSE(sender.is_drained());
        EXPECT_EQ(take_all(*queue).size(), ShmQueue::cells_in_lane);
        EXPECT_EQ(post_until_full(sender, message_capacity), longest_at_once);
        EXPECT_EQ(take_all(*queue).size(), longest_at_once);
        EXPECT_TRUE(sender.is_drained() && !queue->has_message());
    }
}

TEST(ShmQueue, TakesAShortMessageFromEachOfManySendersBesideAFlood)
{
    const auto queue = std::make_unique<ShmQueue>();
    ShmSender flooder{queue.get()};
    const std::size_t flood = post_until_full(flooder, message_capacity) + post_until_full(flooder, 8);
    std::vector<ShmSender> senders(1024, ShmSender{queue.get()});
    for (ShmSender &sender : senders) {
        ASSERT_TRUE(sender.try_post(ClientId{}, Blob(24), {}));
    }
    EXPECT_EQ(take_all(*queue).size(), flood + senders.size());
}

TEST(ShmQueue, GoesOnWhileASenderIsStoppedInAPost)
{
    const auto queue = std::make_unique<ShmQueue>();
    ShmSender stopped{queue.get()};
    ShmSender bystander{queue.get()};
    ASSERT_TRUE(bystander.try_post(ClientId{}, {}, {}));
    const bool is_posted = stopped.try_post(ClientId{}, message_capacity, [&](std::byte *) {
        EXPECT_EQ(take_all(*queue).size(), 1U);
        for (std::size_t size = 0; size < message_capacity; size += 29) {
            EXPECT_TRUE(bystander.try_post(ClientId{}, Blob(size), {}));
            EXPECT_EQ(take_all(*queue), std::vector<Blob>(1, Blob(size)));
        }
        return 5;
    });
    EXPECT_TRUE(is_posted);
    EXPECT_EQ(take_all(*queue).size(), 1U);
}

// Each word of the data is what the header in its place will be on the next lap.
TEST(ShmQueue, DoesNotTakeOldDataForAMessage)
{
    const auto queue = std::make_unique<ShmQueue>();
    ShmSender sender{queue.get()};
    std::array<std::uint64_t, 128> words{};
    for (std::size_t index = 0; index < words.size(); ++index) {
        words[index] = ShmQueue::cells_in_lane + (index + 1) / 8 + 1;
    }
    ASSERT_TRUE(sender.try_post(ClientId{}, bytes_of(words), {}));
    // The sender stays in its lane, since the queue is never empty until that data's place has come round.
    constexpr std::uint32_t cells_of_data = sizeof words / 64 + 1;
    for (std::uint32_t position = cells_of_data; position <= ShmQueue::cells_in_lane; ++position) {
        ASSERT_TRUE(sender.try_post(ClientId{}, {}, {}));
        ASSERT_EQ(queue->take([](ClientId, Bytes) { return false; }), 1U);
    }
    EXPECT_EQ(take_all(*queue).size(), 1U);
}

TEST(ShmQueue, HandsAPrivateLaneOn)
{
    const auto queue = std::make_unique<ShmQueue>();
    for (int visitor = 0; visitor < 40; ++visitor) {
        ShmSender sender{queue.get()};
        for (int post = 0; post < 20; ++post) {
            ASSERT_TRUE(sender.try_post(ClientId{}, bytes_of(post), {}));
            ASSERT_EQ(take_all(*queue).size(), 1U);
        }
        // A sender in a shared lane would find that full.
        std::vector<ShmSender> others(ShmQueue::shared_lanes, ShmSender{queue.get()});
        for (ShmSender &other : others) {
            post_until_full(other, 8);
        }
        EXPECT_EQ(post_until_full(sender, 8), ShmQueue::cells_in_lane);
        take_all(*queue);
        sender.leave();
    }
}

Blob numbered_message(int sender, int number)
{
    const std::size_t limit = number % 50 == 0 ? message_capacity - 8 : 200;
    Blob message(8 + std::minstd_rand(sender * 100'000 + number + 1)() % limit,
                 static_cast<std::byte>(number));
    store(message.data(), std::array{sender, number});
    return message;
}

TEST(ShmQueue, KeepsEachSendersOrder)
{
    constexpr int threads = 3;
    constexpr int senders_each = ShmQueue::private_lanes;
    constexpr int posts_each = 1500;
    const auto queue = std::make_unique<ShmQueue>();
    const auto post_all = [&](int thread) {
        std::vector<ShmSender> senders(senders_each, ShmSender{queue.get()});
        for (int step = 0; step < senders_each * posts_each; ++step) {
            const Blob message =
                numbered_message(thread * senders_each + step % senders_each, step / senders_each);
            ShmSender &sender = senders[step % senders_each];
            spin_until([&] { return sender.try_post(ClientId{}, message, {}); });
            sender.expect_more();
        }
    };
    std::array<std::jthread, threads> posters;
    for (int thread = 0; thread < threads; ++thread) {
        posters.at(thread) = std::jthread{post_all, thread};
    }
    std::array<int, std::size_t{threads} * senders_each> next{};
    int left = threads * senders_each * posts_each;
    int wrong = 0;
    spin_until([&] {
        left -= static_cast<int>(queue->take([&](ClientId, Bytes message) {
            const int sender = load<int>(message.data());
            wrong += std::ranges::equal(message, numbered_message(sender, next.at(sender)++)) ? 0 : 1;
            return true;
        }));
        return left <= 0;
    });
    EXPECT_EQ(wrong, 0);
    EXPECT_FALSE(queue->has_message());
}

} // namespace
} // namespace nbx
