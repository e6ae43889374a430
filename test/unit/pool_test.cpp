// SPDX-License-Identifier: BSD-3-Clause
// mpool/nbx's allocator.
#include "opal/mca/mpool/nbx/pool/huge_pages.hpp"
#include "opal/mca/mpool/nbx/pool/pool.hpp"

#include <algorithm>
#include <cstring>
#include <gtest/gtest.h>
#include <random>
#include <span>
#include <sys/stat.h>

namespace nbx::mpool {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

class MemoryPool : public testing::Test {
protected:
    std::size_t resident_bytes() const
    {
        struct stat status {};
        fstat(heap.file().get(), &status);
        return status.st_blocks * 512;
    }

    void *touched(std::size_t size) { return std::memset(pool.allocate(size, 16), 1, size); }

    SharedHeap heap{*HeapFile::create()};
    Pool pool{heap};
};

TEST_F(MemoryPool, RandomBlocksAreAlignedAndApart)
{
    std::mt19937 dice{1};
    std::vector<std::span<char>> blocks(300);
    for (int step = 0; step < 10'000; ++step) {
        const std::size_t index = dice() % blocks.size();
        std::span<char> &block = blocks[index];
        ASSERT_EQ(std::count(block.begin(), block.end(), static_cast<char>(index)), std::ssize(block))
            << "step " << step;
        ASSERT_EQ(pool.free(block.data()), !block.empty());
        const std::size_t size = 1 + dice() % (std::size_t{1} << dice() % 17);
        const std::size_t alignment = std::size_t{16} << dice() % (dice() % 8 == 0 ? 12 : 2);
        block = {static_cast<char *>(pool.allocate(size, alignment)), size};
        ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block.data()) % alignment, 0U);
        ASSERT_TRUE(heap.locate(block.data(), size));
        std::fill(block.begin(), block.end(), static_cast<char>(index));
    }
}

TEST_F(MemoryPool, SmallBlocksCostOnlyTheirSizeAndGoBack)
{
    std::vector<void *> blocks(300'000);
    std::generate(blocks.begin(), blocks.end(), [&] { return touched(48); });
    EXPECT_LE(resident_bytes(), blocks.size() * 49);
    for (void *block : blocks) {
        pool.free(block);
    }
    EXPECT_LE(resident_bytes(), 2 * mebibyte);
}

TEST_F(MemoryPool, KeepsAReusedBufferButNotAHugeOne)
{
    pool.free(touched(40 * mebibyte));
    EXPECT_EQ(resident_bytes(), 0U);
    pool.free(touched(2 * mebibyte));
    EXPECT_EQ(resident_bytes(), 2 * mebibyte);
    pool.free(touched(2 * mebibyte));
    EXPECT_EQ(resident_bytes(), 2 * mebibyte);
    pool.release_empty_slabs();
    EXPECT_EQ(resident_bytes(), 0U);
}

TEST_F(MemoryPool, RefusesWhatItCannotHoldAndWhatIsNotItsOwn)
{
    EXPECT_EQ(pool.allocate(SIZE_MAX, 16), nullptr);
    EXPECT_EQ(pool.allocate(std::size_t{1} << 60, 16), nullptr);
    int foreign = 0;
    touched(1);
    EXPECT_FALSE(pool.free(&foreign));
}

TEST(HugePages, FavourMallocWhereOnlyItHasThem)
{
    const std::string always = "[always] madvise never";
    const std::string on_request = "always [madvise] never";
    const std::string none = "always within_size advise [never] deny force";
    EXPECT_TRUE((HugePageSettings{always, none, ""}.favour_malloc()));
    EXPECT_TRUE((HugePageSettings{on_request, none, "glibc.malloc.hugetlb=1"}.favour_malloc()));
    EXPECT_FALSE((HugePageSettings{on_request, none, ""}.favour_malloc()));
    EXPECT_FALSE(
        (HugePageSettings{always, "always [within_size] advise never deny force", ""}.favour_malloc()));
    EXPECT_FALSE(HugePageSettings{}.favour_malloc());
}

} // namespace
} // namespace nbx::mpool
