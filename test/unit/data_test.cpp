// SPDX-License-Identifier: BSD-3-Clause
// Layouts, copies and reductions.
#include "ompi/mca/osc/nbx/datatype/reduce.hpp"
#include "ompi/mca/osc/nbx/memory/region_map.hpp"
#include "ompi/mca/osc/nbx/wire/encoder.hpp"

#include <gtest/gtest.h>

#include <random>

namespace nbx::osc {
namespace {

using Addresses = std::vector<Address>;

// A layout of up to three levels, and beside it the address of each byte, found the slow way.
struct RandomLayout {
    explicit RandomLayout(std::mt19937 &random) { addresses = add_nodes(random, 3); }

    Addresses add_nodes(std::mt19937 &random, int levels)
    {
        Addresses all;
        for (unsigned left = 1 + random() % 3; left != 0; --left) {
            const std::size_t place = nodes.size();
            nbx_node_t node{0, static_cast<std::int64_t>(random() % 400) - 200, 0, 1 + random() % 4, 0};
            nodes.push_back(node);
            Addresses one;
            if (levels > 1 && random() % 2 == 0) {
                one = add_nodes(random, levels - 1);
                node.body = nodes.size() - place - 1;
            } else {
                node.offset = static_cast<std::int64_t>(2000 + random() % 1000);
                for (node.length = 1 + random() % 70; one.size() < node.length;) {
                    one.push_back(node.offset + one.size());
                }
            }
            nodes[place] = node;
            for (std::uint64_t i = 0; i < node.count * one.size(); ++i) {
                all.push_back(one[i % one.size()] + i / one.size() * node.stride);
            }
        }
        return all;
    }

    Cursor::Nodes nodes;
    Addresses addresses;
};

void append(Addresses &addresses, const Run &run)
{
    for (std::uint64_t i = 0; i < run.bytes(); ++i) {
        addresses.push_back(run.block(i / run.length) + i % run.length);
    }
}

TEST(Cursor, VisitsEveryByteInOrderWhateverTheSteps)
{
    std::mt19937 random{1};
    for (int round = 0; round < 300; ++round) {
        const RandomLayout layout{random};
        Cursor cursor{layout.nodes, 0};
        Addresses seen;
        while (cursor.front().bytes() != 0) {
            append(seen, cursor.take(1 + random() % 150));
        }
        ASSERT_EQ(seen, layout.addresses) << "round " << round;
    }
}

TEST(Copy, GathersAnyLayout)
{
    std::mt19937 random{2};
    Blob memory(6000);
    std::generate(memory.begin(), memory.end(), [&] { return static_cast<std::byte>(random()); });
    for (int round = 0; round < 300; ++round) {
        const RandomLayout layout{random};
        Cursor cursor{layout.nodes, address_of(memory.data())};
        Blob expected;
        for (const Address address : layout.addresses) {
            expected.push_back(memory.at(address));
        }
        Blob packed(expected.size());
        gather(packed.data(), cursor, packed.size());
        ASSERT_EQ(packed, expected) << "round " << round;
    }
}

TEST(Encoder, CutsAnyLayoutIntoRecordsThatDecodeToIt)
{
    std::mt19937 random{3};
    for (int round = 0; round < 300; ++round) {
        const RandomLayout layout{random};
        Cursor cursor{layout.nodes, 0};
        Addresses seen;
        while (seen.size() < layout.addresses.size()) {
            Blob out(round_up(wire::record_overhead + 8 + random() % 500, wire::alignment));
            wire::Record record;
            wire::describe(record, cursor, layout.addresses.size() - seen.size(), out);
            Bytes body = out;
            const auto decoded = wire::decode(body);
            ASSERT_TRUE(decoded) << "round " << round;
            append(seen, {record.offset, 0, record.bytes, record.run_count == 0 ? 1U : 0U});
            for (std::size_t i = 0; i < record.run_count; ++i) {
                append(seen, decoded->run(i));
            }
        }
        ASSERT_EQ(seen, layout.addresses) << "round " << round;
    }
}

TEST(Reduce, SumsUnalignedDoublesOfEveryLength)
{
    for (std::size_t count = 1; count < 70; ++count) {
        Blob target(1 + (count + 1) * sizeof(double));
        std::vector<double> operand(count, 0.25);
        for (int round = 0; round < 3; ++round) {
            Cursor to{&target[1], count * sizeof(double)};
            Cursor from{operand.data(), count * sizeof(double)};
            reduce({NBX_OP_SUM, NBX_ELEMENT_DOUBLE}, to, from, count * sizeof(double));
        }
        for (std::size_t i = 0; i <= count; ++i) {
            ASSERT_EQ(load<double>(&target[1 + i * sizeof(double)]), i < count ? 0.75 : 0)
                << i << " of " << count;
        }
    }
}

TEST(Reduce, OrdersIntegersByTheirSign)
{
    for (const auto &[element, expected] : {std::pair{NBX_ELEMENT_INT8, 1}, {NBX_ELEMENT_UINT8, 255}}) {
        std::byte target{255};
        const std::byte one{1};
        kernel_for({NBX_OP_MAX, static_cast<std::uint8_t>(element)})(&target, 0, &one, 0, 1, 1);
        EXPECT_EQ(static_cast<int>(target), expected);
    }
}

TEST(Regions, ThatTouchCoverARunAndAGapIsFound)
{
    RegionMap<Span> regions;
    for (const Span span : {Span{100, 10}, {110, 10}, {130, 10}}) {
        regions.insert(span);
    }
    const auto find = [&](Address address) { return regions.find(address); };
    EXPECT_EQ(first_gap({105, 0, 15, 1}, find), std::nullopt);
    EXPECT_EQ(first_gap({135, -20, 5, 2}, find), std::nullopt);
    EXPECT_EQ(first_gap({105, 0, 16, 1}, find), 120U);
    EXPECT_EQ(regions.overlapping({120, 10}), nullptr);
    EXPECT_NE(regions.overlapping({0, 1000}), nullptr);
    regions.extract(130);
    EXPECT_EQ(first_gap({135, -20, 5, 2}, find), 135U);
}

} // namespace
} // namespace nbx::osc
