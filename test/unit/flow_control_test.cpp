// SPDX-License-Identifier: BSD-3-Clause
// pml/nbx's flow control: what a receiver holds, and that every send still ends.
#include "test/unit/loopback.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace nbx::pml::test {
namespace {

constexpr std::size_t kib = 1024;

// Sends from one buffer, with the tags 0, 1 and so on.
std::deque<Operation> start_sends(Loopback &loopback, Blob &data, int count)
{
    std::deque<Operation> sends;
    for (int tag = 0; tag < count; ++tag) {
        loopback.send(1, sends.emplace_back(operation_on(data, 0, tag)));
    }
    loopback.settle();
    return sends;
}

std::size_t count_finished(const std::deque<Operation> &operations)
{
    return std::count_if(operations.begin(), operations.end(),
                         [](const Operation &one) { return one.is_finished; });
}

void expect_received_backwards(Loopback &loopback, const Blob &sent, int count)
{
    for (int tag = count; tag-- != 0;) {
        Blob memory(sent.size());
        Operation receive = operation_on(memory, 1, tag);
        loopback.engine().post(loopback.communicator(), receive);
        loopback.settle();
        ASSERT_TRUE(receive.is_finished) << "tag " << tag;
        ASSERT_EQ(memory, sent);
    }
}

TEST(FlowControl, BuffersUpToTheLimitAgainAndAgain)
{
    for (const std::size_t limit : {0 * kib, 1 * kib, 100 * kib, 1000 * kib}) {
        for (const std::size_t size : {0 * kib, 1 * kib, 32 * kib}) {
            SCOPED_TRACE(text(size, " bytes, with a limit of ", limit));
            Loopback loopback{default_thresholds, limit};
            Blob data(size, std::byte{7});
            const auto count = static_cast<int>(2 * limit / cost_of(size) + 5);
            for (int round = 0; round < 3; ++round) {
                const std::deque<Operation> sends = start_sends(loopback, data, count);
                const std::size_t held = count_finished(sends) * cost_of(size);
                EXPECT_GE(held, limit * 3 / 4);
                EXPECT_LE(held, limit + limit / 4 + 2 * cost_of(size));
                expect_received_backwards(loopback, data, count);
                EXPECT_EQ(count_finished(sends), sends.size());
            }
        }
    }
}

TEST(FlowControl, BuffersAgainBelowThreeQuartersOfTheLimit)
{
    Loopback loopback{default_thresholds, 1000 * kib};
    Blob data(8 * kib);
    const std::deque<Operation> flood = start_sends(loopback, data, 200);
    const auto left = static_cast<int>(740 * kib / cost_of(data.size()));
    expect_received_backwards(loopback, data, static_cast<int>(count_finished(flood)) - left);
    const std::deque<Operation> next = start_sends(loopback, data, 1);
    EXPECT_TRUE(next.front().is_finished);
}

TEST(FlowControl, LetsASendThatWaitsForCreditBeCancelled)
{
    Loopback loopback{default_thresholds, 1};
    Blob data(8);
    std::array sends{operation_on(data, 0, 0), operation_on(data, 0, 1), operation_on(data, 0, 2)};
    for (Operation &send : sends) {
        loopback.send(1, send);
    }
    loopback.engine().cancel(loopback.communicator(), sends[1]);
    EXPECT_TRUE(sends[1].is_finished && sends[1].outcome.is_cancelled);
    loopback.settle();
    EXPECT_EQ(loopback.communicator().matcher.find(1, 1), nullptr);
    EXPECT_NE(loopback.communicator().matcher.find(1, 2), nullptr);
}

TEST(FlowControl, ChargesAnEarlyMessageToItsSenderOnceThatIsKnown)
{
    Loopback loopback;
    Blob data(8);
    std::array sends{operation_on(data, 0, 0), operation_on(data, 0, 0)};
    sends[0].is_send = true;
    const nbx_context_id_t later{0, 9};
    loopback.communicator().connection(0)->send({later, 1, 0}, sends[0], false);
    loopback.send(1, sends[1]);
    loopback.settle();
    EXPECT_EQ(loopback.engine().add(nullptr, later, 0, Loopback::ranks).matcher.oldest()->account,
              loopback.communicator().matcher.oldest()->account);
}

TEST(Ledger, RefusesOnlyTheSendersOfWhichItHoldsMuch)
{
    Budget budget{1000 * kib, 4, 2};
    Ledger ledger{budget, 0};
    Ledger other_worker{budget, 1};
    ledger.charge(ledger.account_of(1), 1000 * kib);
    other_worker.charge(other_worker.account_of(3), 100 * kib);
    EXPECT_EQ(ledger.decide({1, 0}), 0U);
    EXPECT_EQ(ledger.decide({2, 0}), budget.min_window());
    EXPECT_EQ(other_worker.decide({3, 0}), 0U);

    EXPECT_FALSE(ledger.discharge(ledger.account_of(1), 100 * kib));
    EXPECT_TRUE(other_worker.discharge(other_worker.account_of(3), 100 * kib));
    EXPECT_TRUE(ledger.discharge(ledger.account_of(1), 500 * kib));
    EXPECT_EQ(ledger.take_refused(), (std::vector<wire::WorkerName>{{1, 0}}));
    EXPECT_NE(ledger.decide({1, 0}), 0U);
}

// The bound that docs/limits.md states. Senders take turns at random, and nothing is ever received.
TEST(Ledger, KeepsManySendersWithinTheBound)
{
    constexpr std::size_t limit = 64 * kib * kib;
    for (const std::size_t ranks : {2, 24, 128, 4096}) {
        std::mt19937 random{static_cast<unsigned>(ranks)};
        Budget budget{limit, ranks, 1};
        Ledger ledger{budget, 0};
        std::vector<Credit> credits(ranks, Credit{budget.min_window()});
        std::size_t held = 0;
        for (int step = 0; step < 200'000; ++step) {
            const std::size_t sender =
                random() % 2 == 0 ? random() % ranks : random() % std::min<std::size_t>(ranks, 16);
            Credit &credit = credits[sender];
            if (!credit.is_ample() && !credit.is_asking()) {
                credit.note_request();
                const std::size_t bytes = ledger.decide({sender, 0});
                bytes != 0 ? credit.grant(bytes) : credit.refuse();
            }
            if (const std::size_t size = random() % (32 * kib + 1); credit.is_ample()) {
                credit.spend(size);
                ledger.charge(ledger.account_of(sender), cost_of(size));
                held += cost_of(size);
            }
        }
        EXPECT_GE(held, limit * 3 / 4) << ranks << " ranks";
        EXPECT_LE(held, limit + limit / 4 + ranks * 80 * kib) << ranks << " ranks";
    }
}

TEST(Ledger, SharesTheWindowsAmongSendersThatComeLate)
{
    Budget budget{std::size_t{64} << 20, 256, 1};
    Ledger ledger{budget, 0};
    for (const nbx_process_name_t senders : {16, 256}) {
        for (nbx_process_name_t request = 0; request < 10 * senders; ++request) {
            ledger.decide({request % senders, 0});
        }
    }
    EXPECT_EQ(ledger.decide({0, 0}), ledger.decide({255, 0}));
}

TEST(Ledger, GivesTheWindowsOfADisconnectedJobToTheOthers)
{
    Budget budget{std::size_t{64} << 20, 256, 1};
    Ledger ledger{budget, 0};
    const auto window_after_requests = [&](nbx_process_name_t senders) {
        for (nbx_process_name_t request = 0; request < 10 * senders; ++request) {
            ledger.decide({request % senders, 0});
        }
        return ledger.decide({0, 0});
    };
    const std::size_t alone = window_after_requests(1);
    EXPECT_LT(window_after_requests(256), alone);
    ledger.close_windows([](nbx_process_name_t sender) { return sender != 0; });
    EXPECT_EQ(window_after_requests(1), alone);
}

TEST(Ledger, SeesTheRoomThatAnotherWorkerHasMade)
{
    Budget budget{std::size_t{1} << 20, 2, 2};
    Ledger flooded{budget, 0};
    Ledger other{budget, 1};
    flooded.charge(flooded.account_of(1), budget.limit());
    other.charge(other.account_of(1), budget.min_window());
    ASSERT_EQ(other.decide({1, 1}), 0U);
    EXPECT_FALSE(other.has_room_for_refused());
    flooded.discharge(flooded.account_of(1), budget.limit());
    EXPECT_TRUE(other.has_room_for_refused());
}

TEST(Allowance, ReturnsOnceForEachMatchAndNeverGrows)
{
    Allowance sender;
    Allowance receiver;
    sender.spend(200 * kib);
    EXPECT_TRUE(sender.covers(56 * kib));
    EXPECT_FALSE(sender.covers(56 * kib + 1));

    receiver.note_match(40 * kib);
    receiver.note_match(60 * kib);
    sender.regain(receiver.take_refund());
    sender.regain(receiver.take_refund());
    EXPECT_TRUE(sender.covers(156 * kib));
    EXPECT_FALSE(sender.covers(156 * kib + 1));

    sender.regain(SIZE_MAX);
    EXPECT_TRUE(sender.covers(256 * kib));
    EXPECT_FALSE(sender.covers(256 * kib + 1));
}

} // namespace
} // namespace nbx::pml::test
