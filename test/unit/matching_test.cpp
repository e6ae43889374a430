// SPDX-License-Identifier: BSD-3-Clause
// pml/nbx's matching, beside a model with one list.
#include "test/unit/loopback.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace nbx::pml::test {
namespace {

// MPI's rule, the slow way: one list of each, searched from the front.
struct MatchingModel {
    struct Entry {
        int source;
        int tag;
        std::size_t number;
    };

    static bool suits(const Entry &receive, const Entry &message)
    {
        return (receive.source == NBX_ANY || receive.source == message.source) &&
               (receive.tag == NBX_ANY ? message.tag >= 0 : receive.tag == message.tag);
    }

    void add(const Entry &entry, bool is_receive)
    {
        auto &others = is_receive ? messages : receives;
        const auto other = std::find_if(others.begin(), others.end(), [&](const Entry &one) {
            return is_receive ? suits(entry, one) : suits(one, entry);
        });
        if (other == others.end()) {
            (is_receive ? receives : messages).push_back(entry);
            return;
        }
        message_of[is_receive ? entry.number : other->number] = is_receive ? other->number : entry.number;
        others.erase(other);
    }

    std::vector<Entry> receives;
    std::vector<Entry> messages;
    std::map<std::size_t, std::size_t> message_of;
};

TEST(Matching, PairsAsOneListWould)
{
    constexpr std::array tags{0, 1, 2, -7};
    for (unsigned seed = 0; seed < 100; ++seed) {
        std::mt19937 random{seed};
        std::vector<Blob> memory(200);
        std::deque<Operation> operations;
        Loopback loopback;
        MatchingModel model;
        for (std::size_t number = 0; number < memory.size(); ++number) {
            const bool is_receive = random() % 2 == 0;
            const int source =
                is_receive && random() % 3 == 0 ? NBX_ANY : static_cast<int>(random() % Loopback::ranks);
            const int tag = is_receive && random() % 3 == 0 ? NBX_ANY : tags[random() % tags.size()];
            memory[number] = {static_cast<std::byte>(number)};
            Operation &operation =
                operations.emplace_back(operation_on(memory[number], is_receive ? source : 0, tag));
            operation.is_synchronous = random() % 2 == 0;
            is_receive ? loopback.engine().post(loopback.communicator(), operation)
                       : loopback.send(source, operation);
            loopback.settle();
            model.add({source, tag, number}, is_receive);
        }
        ASSERT_GT(model.message_of.size(), 50U);
        for (const auto &[receive, message] : model.message_of) {
            ASSERT_EQ(memory[receive].front(), static_cast<std::byte>(message)) << "seed " << seed;
            ASSERT_TRUE(operations[receive].is_finished && operations[message].is_finished)
                << "seed " << seed;
        }
        for (const auto &unmatched : model.messages) {
            const Operation &send = operations[unmatched.number];
            ASSERT_EQ(send.is_finished, !send.is_synchronous) << "seed " << seed;
        }
    }
}

// Each receive is for the message that is furthest away, with wildcards or without.
TEST(Matching, PassesOverEachItemOnceAtMost)
{
    constexpr int count = 3000;
    Blob nothing;
    for (const int source : {1, int{NBX_ANY}}) {
        for (const bool posts_first : {true, false}) {
            std::deque<Operation> operations;
            Loopback loopback;
            for (const bool is_receive : {posts_first, !posts_first}) {
                for (int step = 0; step < count; ++step) {
                    Operation &operation =
                        operations.emplace_back(is_receive ? operation_on(nothing, source, count - 1 - step)
                                                           : operation_on(nothing, 0, step));
                    is_receive ? loopback.engine().post(loopback.communicator(), operation)
                               : loopback.send(1, operation);
                }
                loopback.settle();
            }
            EXPECT_TRUE(std::ranges::all_of(operations, &Operation::is_finished));
            EXPECT_EQ(loopback.communicator().matcher.search_steps(), count - 1);
        }
    }
}

TEST(KeyedQueues, HoldWhatAMapOfListsWould)
{
    struct Item {
        std::uint64_t key = 0;
        bool is_queued = false;
        Item *previous = nullptr;
        Item *next = nullptr;
    };
    for (const unsigned keys : {3, 40, 5000}) {
        std::mt19937 random{keys};
        std::vector<Item> items(300);
        KeyedQueues<Item> queues;
        std::map<std::uint64_t, std::list<Item *>> model;
        for (int step = 0; step < 20'000; ++step) {
            Item &item = items[random() % items.size()];
            if (std::exchange(item.is_queued, !item.is_queued)) {
                queues.remove(item.key, item);
                model[item.key].remove(&item);
            } else {
                item.key = random() % keys;
                queues.push(item.key, item);
                model[item.key].push_back(&item);
            }
            const std::uint64_t key = items[random() % items.size()].key;
            ASSERT_EQ(queues.front(key), model[key].empty() ? nullptr : model[key].front())
                << "seed " << keys;
        }
    }
}

} // namespace
} // namespace nbx::pml::test
