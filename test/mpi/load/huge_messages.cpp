// Messages above 2 GiB, or very many long ones, from rank 0 to rank 1.
#include "harness/datatypes.hpp"
#include "harness/pages.hpp"
#include "load/process_memory.hpp"

#include <gtest/gtest.h>

namespace nbx::test {
namespace {

// A message of 64-bit words that count from 1.
struct Shape {
    std::size_t blocks = 0;
    std::size_t gap = 0; // words after each block
    bool uneven = false; // described so that it has no single stride
};

constexpr std::size_t block_words = 1021;
constexpr std::size_t blocks_above_2_gib = 2 * (gib / 8 / block_words + 100);
constexpr std::size_t blocks_above_4_gib = 2 * blocks_above_2_gib;

Layout layout_of(Shape shape, Datatypes &types)
{
    const auto blocks = static_cast<int>(shape.blocks);
    const int length = block_words;
    const auto stride = static_cast<int>(block_words + shape.gap);
    if (shape.gap == 0) {
        return {blocks * length, MPI_UINT64_T};
    }
    if (!shape.uneven) {
        return {1, types.vector(blocks, length, stride, MPI_UINT64_T)};
    }
    MPI_Datatype two = types.structure({{length, MPI_UINT64_T}, {length, MPI_INT64_T}}, {0, 8 * stride});
    return {blocks / 2, types.resized(0, 16 * stride, two)};
}

// Zero in the gaps.
std::uint64_t word_at(std::size_t block, std::size_t offset)
{
    return offset < block_words ? 1 + block * block_words + offset : 0;
}

void send_words(Shape shape)
{
    const std::size_t stride = block_words + shape.gap;
    const Pages memory{8 * stride * shape.blocks};
    for (std::size_t block = 0; block < shape.blocks; ++block) {
        for (std::size_t offset = 0; offset < stride; ++offset) {
            memory.as<std::uint64_t>()[block * stride + offset] = word_at(block, offset);
        }
    }
    Datatypes types;
    const Layout layout = layout_of(shape, types);
    MPI_Send(memory.as<void>(), layout.count, layout.type, 1, 0, MPI_COMM_WORLD);
}

void expect_words(Shape shape)
{
    const std::size_t stride = block_words + shape.gap;
    const Pages memory{8 * stride * shape.blocks};
    Datatypes types;
    const Layout layout = layout_of(shape, types);
    std::array<MPI_Status, 2> statuses{};
    MPI_Probe(0, 0, MPI_COMM_WORLD, &statuses.front());
    MPI_Recv(memory.as<void>(), layout.count, layout.type, 0, 0, MPI_COMM_WORLD, &statuses.back());
    for (const MPI_Status &status : statuses) {
        MPI_Count bytes = 0;
        MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
        EXPECT_EQ(static_cast<std::size_t>(bytes), 8 * block_words * shape.blocks);
    }
    std::size_t wrong_words = 0;
    for (std::size_t block = 0; block < shape.blocks; ++block) {
        for (std::size_t offset = 0; offset < stride; ++offset) {
            wrong_words +=
                memory.as<std::uint64_t>()[block * stride + offset] == word_at(block, offset) ? 0 : 1;
        }
    }
    EXPECT_EQ(wrong_words, 0U);
}

void expect_transfer(Shape sent, Shape received)
{
    if (rank_in(MPI_COMM_WORLD) == 0) {
        send_words(sent);
    } else if (rank_in(MPI_COMM_WORLD) == 1) {
        expect_words(received);
    }
}

TEST(HugeMessages, ContiguousAbove4GiB)
{
    expect_transfer({blocks_above_4_gib}, {blocks_above_4_gib});
}

TEST(HugeMessages, FromAVectorToAStructure)
{
    expect_transfer({blocks_above_2_gib, 3}, {blocks_above_2_gib, 1, true});
}

TEST(HugeMessages, FromContiguousToAVector)
{
    expect_transfer({blocks_above_2_gib}, {blocks_above_2_gib, 2});
}

TEST(HugeMessages, OfWhichManyWaitTakeLittleMemory)
{
    constexpr int count = 2000;
    constexpr int size = 200'000;
    const Bytes sent = pattern(1, size);
    Bytes received(size);
    const MemoryGrowth growth;
    if (rank_in(MPI_COMM_WORLD) == 0) {
        std::vector<MPI_Request> sends(count);
        for (int tag = 0; tag < count; ++tag) {
            MPI_Isend(sent.data(), size, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &sends[tag]);
        }
        MPI_Waitall(count, sends.data(), MPI_STATUSES_IGNORE);
    } else if (rank_in(MPI_COMM_WORLD) == 1) {
        MPI_Probe(0, count - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT_LT(growth.peak_bytes(), std::size_t{count} * size / 20);
        for (int tag = 0; tag < count; ++tag) {
            MPI_Recv(received.data(), size, MPI_BYTE, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        EXPECT_TRUE(received == sent);
    }
}

} // namespace
} // namespace nbx::test
