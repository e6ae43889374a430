// Counts and displacement units above 2^31, through MPI's large-count calls, which came with Open MPI 6.0.
#include "harness/bytes.hpp"
#include "harness/handles.hpp"
#include "harness/output.hpp"
#include "harness/pages.hpp"

#include <gtest/gtest.h>

#include <array>

#if OMPI_MAJOR_VERSION >= 6

namespace nbx::test {
namespace {

constexpr MPI_Count large = (MPI_Count{1} << 31) + 4097;
// Only these bytes are ever written, so most pages of a source stay untouched.
constexpr std::array<MPI_Count, 4> marks{0, (MPI_Count{1} << 31) - 1, MPI_Count{1} << 31, large - 1};

void mark(unsigned char *bytes, int first)
{
    for (const MPI_Count place : marks) {
        bytes[place] = static_cast<unsigned char>(first++);
    }
}

Ints marks_in(const unsigned char *bytes)
{
    Ints values;
    for (const MPI_Count place : marks) {
        values.push_back(bytes[place]);
    }
    return values;
}

// Rank 0 acts on the memory of rank 1.
class LargeCounts : public testing::TestWithParam<bool> {
protected:
    void open(MPI_Aint bytes, MPI_Aint disp_unit)
    {
        bytes = is_origin ? 0 : bytes;
        if (GetParam()) {
            MPI_Win_allocate_c(bytes, disp_unit, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
        } else {
            base = own_memory.as<unsigned char>();
            MPI_Win_create_c(base, bytes, disp_unit, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        }
        MPI_Win_fence(0, win);
    }
    void TearDown() override { MPI_Win_free(&win); }

    const bool is_origin = rank_in(MPI_COMM_WORLD) == 0;
    const Pages own_memory{2 * large + 1};
    unsigned char *base = nullptr;
    MPI_Win win = MPI_WIN_NULL;
};

INSTANTIATE_TEST_SUITE_P(AllocatedOrNot, LargeCounts, testing::Bool());

TEST_P(LargeCounts, PutAccumulateAndGet)
{
    open(large, 1);
    if (is_origin) {
        auto *const buffer = own_memory.as<unsigned char>();
        MPI_Datatype whole = MPI_DATATYPE_NULL;
        MPI_Type_contiguous_c(large, MPI_UINT8_T, &whole);
        MPI_Type_commit(&whole);
        mark(buffer, 1);
        MPI_Put_c(buffer, large, MPI_UINT8_T, 1, 0, large, MPI_UINT8_T, win);
        MPI_Win_fence(0, win);
        MPI_Accumulate_c(buffer, large, MPI_UINT8_T, 1, 0, 1, whole, MPI_SUM, win);
        MPI_Win_fence(0, win);
        MPI_Get_c(buffer, large, MPI_UINT8_T, 1, 0, large, MPI_UINT8_T, win);
        MPI_Win_fence(0, win);
        MPI_Type_free(&whole);
        EXPECT_EQ(marks_in(buffer), (Ints{2, 4, 6, 8}));
    } else {
        for (int epoch = 0; epoch < 3; ++epoch) {
            MPI_Win_fence(0, win);
        }
        EXPECT_EQ(marks_in(base), (Ints{2, 4, 6, 8}));
    }
}

TEST_P(LargeCounts, DisplacementUnit)
{
    open(2 * large + 1, large);
    const unsigned char value = 9;
    if (is_origin) {
        MPI_Put(&value, 1, MPI_UINT8_T, 1, 2, 1, MPI_UINT8_T, win);
    }
    MPI_Win_fence(0, win);
    EXPECT_TRUE(is_origin || base[2 * large] == value);
    MPI_Aint size = 0;
    MPI_Aint unit = 0;
    void *start = nullptr;
    MPI_Win_shared_query_c(win, 1, &size, &unit, &start);
    EXPECT_EQ(unit, large);
}

// 2^61 + 1 words are 8 bytes, modulo 2^64.
TEST_P(LargeCounts, ACountThatOverflowsIsOutOfRange)
{
    open(8, 1);
    constexpr MPI_Count absurd = (MPI_Count{1} << 61) + 1;
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    int error_class = MPI_SUCCESS;
    stderr_during([&] {
        MPI_Error_class(MPI_Put_c(own_memory.as<char>(), absurd, MPI_INT64_T, 1, 0, absurd, MPI_INT64_T, win),
                        &error_class);
    });
    EXPECT_EQ(error_class, MPI_ERR_RMA_RANGE);
    MPI_Win_fence(0, win);
}

TEST(HugeMessages, WithALargeCount)
{
    const Pages pages{large};
    auto *const buffer = pages.as<unsigned char>();
    if (rank_in(MPI_COMM_WORLD) == 0) {
        mark(buffer, 1);
        MPI_Send_c(buffer, large, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Status status;
        MPI_Count received = 0;
        MPI_Recv_c(buffer, large, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count_c(&status, MPI_BYTE, &received);
        EXPECT_EQ(received, large);
    }
    EXPECT_EQ(marks_in(buffer), (Ints{1, 2, 3, 4}));
}

} // namespace
} // namespace nbx::test

#endif
