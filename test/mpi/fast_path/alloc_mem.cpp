// Memory from MPI_Alloc_mem, which mpool/nbx takes from the shared heap. Two ranks on one host, default
// settings.
#include "harness/cell.hpp"
#include "harness/counters.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/stopping.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace nbx::test {
namespace {

FLAVOUR_SUITE_FOR(ShortcutAllocMem, Flavour::create, Flavour::dynamic);

TEST_P(ShortcutAllocMem, NeedsNothingOfTheTarget)
{
    const Window window{flavour(), mib, {.on_alloc_mem = true}};
    const Ints long_block(100'000, 1);
    if (window.rank() == 0) {
        const Epoch epoch{window, Sync::shared_lock, {1}, {}};
        Cell{window, 1}.get(); // a dynamic window's target is asked once about each region
    }
    while_stopped(1, window.comm(), [&] {
        const Epoch epoch{window, Sync::exclusive_lock, {1}, {}};
        const int count = static_cast<int>(long_block.size());
        MPI_Accumulate(long_block.data(), count, MPI_INT, 1, window.at(1), count, MPI_INT, MPI_SUM,
                       window.get());
        EXPECT_EQ((Cell{window, 1, 99'999}.fetch_and(MPI_SUM, 4)), 1);
        Cell{window, 1}.put(7);
        EXPECT_EQ((Cell{window, 1}.get()), 7);
    });
    EXPECT_EQ(window.load<int>()[99'999], window.rank() == 1 ? 5 : 0);
}

TEST_P(ShortcutAllocMem, IsMappedOnJustTheRanksThatHaveIt)
{
    const Window window{flavour(), sizeof(int), {.on_alloc_mem = rank_in(MPI_COMM_WORLD) == 1}};
    const Epoch epoch{window, Sync::lock_all};
    const Counts counts = counted_during([&] { Cell{window, window.right()}.put(1); });
    EXPECT_EQ(counts.contains("mapped_ops"), window.rank() == 0);
    EXPECT_EQ(counts.contains("message_ops"), window.rank() == 1);
}

TEST(ShortcutAllocMemRegion, IsForgottenAtDetach)
{
    const Window window{Flavour::dynamic, 0};
    for (int round = 0; round < 20; ++round) {
        // Every other block is large enough to be unmapped when it is freed, so its address can return with
        // other pages.
        const MpiMemory block = alloc_mem(round % 2 == 0 ? sizeof(int) : (33 + round) * mib);
        MPI_Win_attach(window.get(), block.get(), sizeof(int));
        const MPI_Aint there = gather_from_all(address_of(block.get()), window.comm())[window.right()];
        {
            const Epoch epoch{window, Sync::fence};
            MPI_Put(&round, 1, MPI_INT, window.right(), there, 1, MPI_INT, window.get());
        }
        EXPECT_EQ(std::memcmp(block.get(), &round, sizeof round), 0) << "round " << round;
        MPI_Win_detach(window.get(), block.get());
    }
}

// The child runs once the parent has called `meanwhile`. Returns its exit status.
int in_child(const std::function<void()> &meanwhile, const std::function<bool()> &child_is_content)
{
    std::array<int, 2> go{};
    EXPECT_EQ(pipe(go.data()), 0);
    const pid_t child = fork();
    if (char byte = 0; child == 0) {
        _exit(read(go[0], &byte, 1) == 1 && child_is_content() ? 0 : 1);
    }
    meanwhile();
    EXPECT_EQ(write(go[1], "", 1), 1);
    int status = -1;
    waitpid(child, &status, 0);
    close(go[0]);
    close(go[1]);
    return status;
}

TEST(ShortcutAllocMemAtFork, IsCopied)
{
    const MpiMemory block = alloc_mem(mib);
    block[0] = block[mib - 1] = std::byte{1};
    const auto child = [&] {
        return std::exchange(block[0], std::byte{3}) == std::byte{1} && block[mib - 1] == std::byte{1};
    };
    EXPECT_EQ(in_child([&] { block[mib - 1] = std::byte{2}; }, child), 0);
    EXPECT_EQ(block[0], std::byte{1});
}

TEST(ShortcutAllocMemAtFork, IsSafeFromTheChildEvenIfTooLargeToCopy)
{
    constexpr std::size_t bytes = 260 * mib;
    if (rank_in(MPI_COMM_WORLD) == 0) {
        const MpiMemory block = alloc_mem(bytes);
        std::memset(block.get(), 1, bytes);
        EXPECT_EQ(
            in_child([] {}, [&] { return std::exchange(block[bytes - 1], std::byte{3}) == std::byte{1}; }),
            0);
        EXPECT_EQ(block[bytes - 1], std::byte{1});
    }
}

TEST(ShortcutAllocMemAtALimit, FallsBackOnMalloc)
{
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit tight{mib, before.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    const MpiMemory block = alloc_mem(gib);
    setrlimit(RLIMIT_FSIZE, &before);
    ASSERT_NE(block, nullptr);
    block[gib - 1] = std::byte{1};
    EXPECT_EQ(block[gib - 1], std::byte{1});
}

// This needs --thread-multiple.
TEST(AllocMemInThreads, GivesEachItsOwnBlocks)
{
    const auto churn = [](std::byte mark) {
        std::array<std::pair<MpiMemory, std::size_t>, 64> blocks;
        for (std::size_t step = 0; step < 20'000; ++step) {
            auto &[block, size] = blocks[step * 7 % blocks.size()];
            ASSERT_EQ(std::count(block.get(), block.get() + size, mark), size);
            size = 1 + step * step % 700;
            block = alloc_mem(size);
            std::fill_n(block.get(), size, mark);
        }
    };
    const std::jthread other{churn, std::byte{1}};
    churn(std::byte{2});
}

} // namespace
} // namespace nbx::test
