// SPDX-License-Identifier: BSD-3-Clause
// The message protocol from end to end, and what a target does with messages that are wrong.
#include "ompi/mca/osc/nbx/proto/protocols.hpp"
#include "test/unit/window_pair.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace nbx::osc::test {
namespace {

constexpr std::size_t size = 4096;
constexpr std::size_t margin = 4096;
constexpr Reduction sum_of_ints{NBX_OP_SUM, NBX_ELEMENT_INT32};

class Messages : public testing::Test {
protected:
    std::span<std::byte> window() { return std::span{memory}.subspan(margin, size); }
    static bool is_untouched(Bytes bytes)
    {
        return std::all_of(bytes.begin(), bytes.end(), [](std::byte byte) { return byte == std::byte{}; });
    }

    Blob batch(const wire::Record &record, const std::vector<wire::PackedRun> &runs,
               std::size_t operand_bytes) const
    {
        Packer packer;
        packer(wire::Header{pair.rank(0).entry(1).window, 0, wire::Kind::batch});
        packer(record);
        for (const wire::PackedRun &run : runs) {
            packer(run);
        }
        Blob message = packer.take();
        message.resize(message.size() + operand_bytes, std::byte{1});
        return message;
    }

    // Makes the origin expect an answer, and forges the batch that it is for.
    bool is_refused(const Blob &message)
    {
        Outbox &outbox = pair.rank(0).contact(1).outgoing.outbox;
        pair.engine().receive(message);
        outbox.add_flags(wire::unlock);
        outbox.send();
        pair.deliver_all();
        return outbox.take_refusal();
    }

    Blob memory = Blob(margin + size + margin);
    WindowPair pair{MPI_WIN_FLAVOR_CREATE, window()};
};

TEST_F(Messages, CarryAStridedFetchingSum)
{
    std::vector<int> operand(100);
    std::iota(operand.begin(), operand.end(), 1);
    std::vector<int> old(operand.size());
    const std::size_t bytes = operand.size() * sizeof(int);
    for (int round = 0; round < 2; ++round) {
        Transfer transfer{NBX_GET_ACCUMULATE,      sum_of_ints,        bytes, Cursor{osc::Run{8, 12, 4, 100}},
                          {operand.data(), bytes}, {old.data(), bytes}};
        ASSERT_TRUE(issue_by_am(pair.rank(0).contact(1).outgoing, transfer).ok());
    }
    pair.deliver_all();
    EXPECT_EQ(old, operand);
    EXPECT_EQ(load<int>(&window()[8 + 99 * 12]), 200);
    EXPECT_EQ(load<int>(&window()[12]), 0);
}

TEST_F(Messages, ASoundRecordAtTheVeryEndIsCarriedOut)
{
    EXPECT_FALSE(is_refused(batch({.opcode = NBX_PUT, .bytes = 8, .offset = size - 8}, {}, 8)));
    EXPECT_EQ(window().back(), std::byte{1});
}

TEST_F(Messages, MalformedRecordsAreRefused)
{
    const std::vector<Blob> messages{
        batch({.opcode = NBX_PUT, .bytes = 8, .offset = size - 7}, {}, 8),
        batch({.opcode = NBX_PUT, .bytes = 8, .offset = -8UL}, {}, 8),
        batch({.opcode = NBX_PUT, .bytes = 16}, {}, 8),
        batch({.opcode = 9, .bytes = 8}, {}, 8),
        batch({.opcode = NBX_ACCUMULATE, .reduction = sum_of_ints, .bytes = 6}, {}, 8),
        batch({.opcode = NBX_ACCUMULATE, .reduction = {NBX_OP_BAND, NBX_ELEMENT_DOUBLE}, .bytes = 8}, {}, 8),
        batch({.opcode = NBX_ACCUMULATE, .reduction = {NBX_OP_SUM, 200}, .bytes = 8}, {}, 8),
        batch({.opcode = NBX_COMPARE_AND_SWAP, .bytes = 64}, {}, 128),
        batch({.opcode = NBX_PUT, .bytes = 8, .run_count = 1}, {{0, -4, 4, 2}}, 8),
        batch({.opcode = NBX_PUT, .bytes = 8, .run_count = 1}, {{0, 4, 4, 3}}, 8),
        batch({.opcode = NBX_PUT, .bytes = 16, .run_count = 1}, {{0, INT64_MIN / 3 * 2, 4, 4}}, 16),
        batch({.opcode = NBX_PUT, .bytes = 8, .run_count = 2}, {{0, 0, 4, 1}, {size, 0, 4, 1}}, 8),
    };
    for (std::size_t i = 0; i < messages.size(); ++i) {
        EXPECT_TRUE(is_refused(messages[i])) << "message " << i;
    }
    EXPECT_TRUE(is_untouched(memory));
}

TEST_F(Messages, ThoseForAnotherGenerationOrFromNoRankAreDropped)
{
    const Blob sound = batch({.opcode = NBX_PUT, .bytes = 8}, {}, 8);
    const auto header = load<wire::Header>(sound.data());
    const auto [slot, generation] = header.window;
    for (const wire::Header &wrong :
         {wire::Header{{slot, generation + 1}}, wire::Header{{slot, generation - 1}},
          wire::Header{{slot + 1000, generation}}, wire::Header{header.window, 2},
          wire::Header{header.window, -1}}) {
        Blob message = sound;
        store(message.data(), wrong);
        pair.engine().receive(message);
    }
    EXPECT_TRUE(is_untouched(memory));
}

TEST_F(Messages, DamagedOnesNeverWriteOutsideTheWindow)
{
    std::mt19937 random{1};
    const Blob sound =
        batch({.opcode = NBX_ACCUMULATE, .reduction = sum_of_ints, .bytes = 64, .run_count = 2},
              {{16, 64, 8, 4}, {size - 8, -128, 8, 4}}, 64);
    for (int round = 0; round < 50'000; ++round) {
        Blob message = sound;
        for (unsigned changes = 1 + random() % 3; changes != 0; --changes) {
            message[sizeof(wire::Header) + random() % 64] ^= static_cast<std::byte>(1U << random() % 8);
        }
        pair.engine().receive(message);
        pair.deliver_all();
    }
    EXPECT_FALSE(is_untouched(window()));
    EXPECT_TRUE(is_untouched(Bytes{memory}.first(margin)) && is_untouched(Bytes{memory}.last(margin)));
}

} // namespace
} // namespace nbx::osc::test
