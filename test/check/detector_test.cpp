// The parts of the checker that need no MPI.
#include "ompi/mca/osc/nbx/check/collector.hpp"
#include "ompi/mca/osc/nbx/check/race/detector.hpp"
#include "random/dice.hpp"

#include <gtest/gtest.h>

#include <bitset>

namespace nbx::osc::check {
namespace {

using test::Dice;
using Marks = std::bitset<128>;

Blocks random_blocks(Dice &dice)
{
    Blocks blocks(dice.below(12));
    for (Block &block : blocks) {
        block.start = dice.below(110);
        block.end = block.start + dice.below(16);
    }
    return blocks;
}

Marks marks_of(const Blocks &blocks)
{
    Marks marks;
    for (const Block &block : blocks) {
        for (Address byte = block.start; byte < block.end; ++byte) {
            marks.set(byte);
        }
    }
    return marks;
}

TEST(Blocks, AgreeWithSetsOfBytes)
{
    Dice dice{1};
    for (int round = 0; round < 5000; ++round) {
        const Blocks unordered = random_blocks(dice);
        const Blocks one = in_order(unordered);
        const Blocks other = in_order(random_blocks(dice));
        Blocks common;
        for_each_meeting(one, other, [&](std::size_t i, std::size_t j) {
            common.push_back(one[i].common_with(other[j]));
        });
        ASSERT_TRUE(is_in_order(one) && is_in_order(common) && is_in_order(without(one, other)));
        ASSERT_EQ(marks_of(one), marks_of(unordered));
        ASSERT_EQ(marks_of(common), marks_of(one) & marks_of(other));
        ASSERT_EQ(marks_of(without(one, other)), marks_of(one) & ~marks_of(other));
    }
}

class Detecting : public testing::Test {
protected:
    static constexpr std::size_t history_bytes = 1 << 20;

    template <typename... Parts>
    static Blob packed(const Parts &...parts)
    {
        Packer pack;
        (pack(parts), ...);
        return pack.take();
    }
    template <typename... Parts>
    void tell(Rank rank, const Event &event, const Parts &...parts)
    {
        ASSERT_EQ(detector.take(rank, packed(event, parts...), true), Detector::Outcome::taken);
    }
    void introduce(Rank rank)
    {
        tell(rank, {EventKind::place}, std::string{"a.c:1"});
        tell(rank, {EventKind::window}, std::string{"w"});
        tell(rank, {EventKind::attach}, Block{0, 1 << 20});
    }
    void put(Rank origin, const Block &block)
    {
        tell(origin, {EventKind::access}, AccessEvent{.id = 1, .target = 1, .effect = Effect::put},
             Blocks{block}, Blob{});
    }
    void flush(Rank origin) { tell(origin, {.kind = EventKind::done, .key = 1}); }
    void send(Rank from, Rank to) { tell(from, {.kind = EventKind::send, .peer = to}); }
    void receive(Rank to, Rank from) { tell(to, {.kind = EventKind::receive, .peer = from}); }
    void scan(const Blocks &changed) { tell(1, {EventKind::scan}, ScanEvent{}, changed, Blob{}); }

    std::vector<std::string> printed;
    Detector detector{2, [this](const std::string &words) { printed.push_back(words); }, history_bytes};
};

class DetectingTwo : public Detecting {
    void SetUp() override
    {
        introduce(0);
        introduce(1);
    }
};

TEST_F(Detecting, ReportsNothingWhileARankIsMissing)
{
    introduce(0);
    put(0, {0, 32});
    put(0, {0, 32});
    EXPECT_TRUE(printed.empty());
    EXPECT_FALSE(detector.finish());
    EXPECT_NE(printed.at(0).find("rank 1 did not take part"), std::string::npos);
}

TEST_F(DetectingTwo, ReportsAPairOfPlacesOnce)
{
    for (Address start = 0; start < 320; start += 32) {
        put(0, {start, start + 32});
        put(1, {start, start + 32});
    }
    EXPECT_FALSE(detector.finish());
    ASSERT_EQ(printed.size(), 2);
    EXPECT_EQ(printed[1], "osc/nbx: the checker found 1 race, seen 10 times in all");
}

TEST_F(DetectingTwo, IgnoresAccessesBeyondAttachedMemory)
{
    put(0, {0, 2 << 20});
    put(1, {0, 2 << 20});
    EXPECT_TRUE(printed.empty());
}

TEST_F(DetectingTwo, ForgetsWhatAllRanksKnow)
{
    for (Address start = 0; start < 32 * 20'000; start += 32) {
        put(0, {start, start + 32});
        flush(0);
        send(0, 1);
        receive(1, 0);
    }
    EXPECT_LT(detector.history().size(), 1000);
    EXPECT_EQ(detector.history().forgotten_early(), 0);
}

TEST_F(DetectingTwo, BoundsAnEndlessEpochAndStillSeesRecentRaces)
{
    constexpr Address end = 32 * 20'000;
    for (Address start = 0; start < end; start += 32) {
        put(0, {start, start + 32});
        ASSERT_LE(detector.history().bytes(), history_bytes);
    }
    scan({{0, end}});
    EXPECT_TRUE(printed.empty()) << "the puts explain the change, even those that were forgotten";
    put(1, {end - 1, end});
    EXPECT_EQ(printed.size(), 1);
}

TEST_F(DetectingTwo, FindsStoresAgainOnceManyPutsHaveLanded)
{
    for (Address start = 0; start < 32 * 5000; start += 32) {
        put(0, {start, start + 32});
    }
    flush(0);
    send(0, 1);
    receive(1, 0);
    scan({{0, 32}});
    scan({{0, 32}});
    EXPECT_TRUE(printed.empty());
    put(0, {0, 32});
    EXPECT_EQ(printed.size(), 1);
}

TEST_F(DetectingTwo, KeepsOrderThroughAFloodOfMessages)
{
    constexpr int messages = 3000;
    for (int sent = 0; sent < messages; ++sent) {
        if (sent == messages - 1) {
            put(0, {0, 32});
            flush(0);
        }
        send(0, 1);
    }
    for (int received = 0; received < messages; ++received) {
        receive(1, 0);
    }
    put(1, {0, 32});
    EXPECT_TRUE(printed.empty());
}

TEST_F(DetectingTwo, RefusesDamagedEventsWithoutHarm)
{
    const Blob valid =
        packed(Event{EventKind::access}, AccessEvent{.effect = Effect::atomic_write, .element_size = 4},
               Blocks{{8, 12}}, Blob(4), Event{EventKind::scan}, ScanEvent{}, Blocks{{4, 10}}, Blob(6),
               Event{EventKind::fetched}, Block{8, 12}, Event{EventKind::buffer_race}, BufferRace{},
               Event{EventKind::send}, Event{EventKind::receive});
    ASSERT_EQ(detector.take(0, valid, true), Detector::Outcome::taken);
    Dice dice{2};
    int refused = 0;
    for (int round = 0; round < 5000; ++round) {
        Blob damaged = valid;
        damaged[dice.below(damaged.size())] =
            static_cast<std::byte>(dice.one_in(2) ? dice.below(20) : dice.below(256));
        refused += detector.take(dice.below(2), damaged, true) == Detector::Outcome::malformed ? 1 : 0;
    }
    EXPECT_GT(refused, 500);
}

TEST(Collector, TakesFramesInOrderAndOnlyWithItsSecret)
{
    struct : Collector::Client {
        std::optional<Answer> take(Rank /*rank*/, Topic /*topic*/, Bytes body, bool /*wants_answer*/) override
        {
            sizes.push_back(body.size());
            return body.size() == 1 << 20 ? Answer::not_yet : Answer::go_on;
        }
        std::vector<std::size_t> sizes;
    } client;
    auto collector = Collector::listen("here", false, true);
    ASSERT_TRUE(collector);
    (*collector)->start(client, 1);
    CollectorAddress wrong = (*collector)->address();
    ++wrong.of_ranks[1];
    EXPECT_FALSE(Link::connect(wrong, 0, "here"));
    EXPECT_FALSE(Link::connect((*collector)->address(), 1, "here"));
    auto link = Link::connect((*collector)->address(), 0, "here");
    ASSERT_TRUE(link);
    EXPECT_EQ(link->settle(Blob(1)), Answer::go_on);
    EXPECT_EQ(link->settle(Blob(1 << 20)), Answer::not_yet) << "this is too long for the log";
    EXPECT_TRUE(link->tell(Blob(2)));
    EXPECT_EQ(link->ask(Topic::races, {}), Answer::go_on);
    EXPECT_EQ(client.sizes, (std::vector<std::size_t>{1, 1 << 20, 2, 0}));
}

} // namespace
} // namespace nbx::osc::check
