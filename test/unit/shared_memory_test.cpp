// SPDX-License-Identifier: BSD-3-Clause
// The arena, and the socket through which a local peer gets it.
#include "opal/mca/common/nbx/shm/heap.hpp"
#include "opal/mca/common/nbx/shm/local_socket.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include <array>
#include <atomic>
#include <functional>
#include <sys/stat.h>
#include <sys/wait.h>
#include <thread>
#include <ucm/api/ucm.h>
#include <unistd.h>

namespace nbx {
namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

class SharedMemory : public testing::Test {
protected:
    struct stat file_status() const
    {
        struct stat status {};
        fstat(heap->file().get(), &status);
        return status;
    }
    std::size_t resident_bytes() const { return file_status().st_blocks * 512; }

    std::unique_ptr<SharedHeap> heap = std::make_unique<SharedHeap>(*HeapFile::create());
};

TEST_F(SharedMemory, BlocksAreAlignedZeroedAndSeenThroughAView)
{
    SharedHeapView view{address_of_file(heap->file())};
    for (const std::size_t size :
         {1UL, 1UL, 5000UL, SharedHeap::max_cached_size + 1, SharedHeap::chunk_unit, 1UL}) {
        for (const std::size_t alignment : {16UL, 4096UL, 1UL << 21}) {
            const auto block = heap->allocate(size, alignment);
            ASSERT_TRUE(block);
            EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block->data()) % alignment, 0U);
            EXPECT_EQ(std::exchange(block->data()[size - 1], std::byte{7}), std::byte{0});
            const auto mapped = view.map(block->address());
            ASSERT_TRUE(mapped);
            EXPECT_EQ(mapped->get()[size - 1], std::byte{7});
        }
    }
}

TEST_F(SharedMemory, KeepsALargeBlockOnlyOnceItsSizeHasRecurredAndZeroesIt)
{
    constexpr std::size_t size = 3 * mebibyte;
    for (int round = 0; round < 3; ++round) {
        {
            const auto block = heap->allocate(size - round * 8192);
            EXPECT_EQ(std::exchange(block->data()[0], std::byte{1}), std::byte{0});
            EXPECT_EQ(std::exchange(block->data()[2 * mebibyte], std::byte{1}), std::byte{0});
        }
        EXPECT_EQ(resident_bytes() != 0, round != 0);
        EXPECT_LT(resident_bytes(), mebibyte / 2);
    }
}

TEST_F(SharedMemory, ThreadsThatAskEachOtherForTheirFilesBothGetThem)
{
    const std::array sockets{std::move(*LocalSocket::open()), std::move(*LocalSocket::open())};
    std::atomic<int> finished{0};
    const auto ask = [&](std::size_t own) {
        sockets[own].serve_while_requesting(heap->file());
        EXPECT_TRUE(LocalSocket::request_file(sockets[1 - own].address()));
        for (++finished; finished != 2;) {
            sockets[own].serve(heap->file());
        }
    };
    const std::jthread first{ask, 0};
    const std::jthread second{ask, 1};
}

TEST(SharedHeap, ARetiredOneLeavesItsRangeUnused)
{
    const std::shared_ptr<HeapFile> file = *HeapFile::create();
    Extent first;
    {
        SharedHeap heap{file};
        const auto block = heap.allocate(mebibyte);
        first = block->address().extent;
        heap.retire();
    }
    SharedHeap next{file};
    EXPECT_GE(next.allocate(mebibyte)->address().extent.start, first.end());
}

TEST_F(SharedMemory, RefusesMoreThanTheHostHas)
{
    const auto block = heap->allocate(std::size_t{1} << 60);
    ASSERT_FALSE(block);
    EXPECT_EQ(block.reason().cause, Cause::out_of_memory);
}

TEST_F(SharedMemory, FreeingTouchesNoPage)
{
    std::vector<Block> blocks(2000);
    std::generate(blocks.begin(), blocks.end(), [&] { return std::move(*heap->allocate(132 << 10)); });
    const Block keeps_the_last_chunk = std::move(blocks.back());
    blocks.clear();
    EXPECT_EQ(resident_bytes(), 0U);
}

TEST_F(SharedMemory, RandomBlocksStartZeroKeepTheirBytesAndGoBack)
{
    struct Filled {
        Block block;
        std::size_t size = 0;
        std::byte value{};

        bool holds(std::byte wanted) const
        {
            return size == 0 || (block.data()[0] == wanted &&
                                 std::equal(block.data() + 1, block.data() + size, block.data()));
        }
    };
    std::mt19937 random{12}; // NOLINT(cert-msc*): repeatable on purpose
    std::vector<Filled> slots(64);
    for (int step = 0; step < 3000; ++step) {
        Filled &slot = slots[random() % slots.size()];
        ASSERT_TRUE(slot.holds(slot.value)) << "step " << step;
        const std::size_t size = 1 + random() % (std::size_t{2} << random() % 21);
        slot = {std::move(*heap->allocate(size, std::size_t{1} << random() % 16)), size,
                std::byte(1 + step % 255)};
        ASSERT_TRUE(slot.holds(std::byte{0})) << "step " << step;
        std::fill_n(slot.block.data(), size, slot.value);
    }
    EXPECT_LE(file_status().st_size, 64 * mebibyte);
    slots.clear();
    EXPECT_LE(resident_bytes(), 2 * mebibyte);
}

// A child asks, as `user`, while this process serves.
class SharedMemoryOverSocket : public SharedMemory {
protected:
    bool child_gets_the_file(uid_t user)
    {
        const pid_t child = fork();
        if (child == 0) {
            if (setuid(user) != 0 || !LocalSocket::wake(socket.address())) {
                _exit(2);
            }
            const auto file = LocalSocket::request_file(socket.address());
            _exit(file && address_of_file(*file).inode == address_of_file(heap->file()).inode ? 0 : 1);
        }
        int status = 0;
        while (waitpid(child, &status, WNOHANG) == 0) {
            was_woken = socket.serve(heap->file()) || was_woken;
        }
        EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) != 2);
        return status == 0;
    }

    LocalSocket socket = std::move(*LocalSocket::open());
    bool was_woken = false;
};

TEST_F(SharedMemoryOverSocket, ReachesTheSameUser)
{
    EXPECT_TRUE(child_gets_the_file(getuid()));
    EXPECT_TRUE(was_woken);
}

TEST_F(SharedMemoryOverSocket, IsRefusedToAnotherUserWhoKnowsTheSecret)
{
    if (getuid() != 0) {
        GTEST_SKIP() << "only root can become another user";
    }
    EXPECT_FALSE(child_gets_the_file(65534));
    EXPECT_FALSE(was_woken);
}

TEST_F(SharedMemoryOverSocket, IgnoresAWrongSecret)
{
    LocalSocket::Address guessed = socket.address();
    ++guessed.secret.back();
    ASSERT_TRUE(LocalSocket::wake(guessed));
    EXPECT_FALSE(socket.serve(heap->file()));
}

// Whether UCX's registration cache would hear that the page at `address` has gone.
bool is_reported_as_unmapped(const std::byte *address, const std::function<void()> &action)
{
    struct Watch {
        const std::byte *address;
        bool is_hit;
    } watch{address, false};
    const ucm_event_callback_t note = [](ucm_event_type_t /*type*/, ucm_event_t *event, void *argument) {
        auto &watched = *static_cast<Watch *>(argument);
        const auto *start = static_cast<const std::byte *>(event->vm_unmapped.address);
        watched.is_hit |= start <= watched.address && watched.address < start + event->vm_unmapped.size;
    };
    EXPECT_EQ(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, note, &watch), UCS_OK);
    action();
    ucm_unset_event_handler(UCM_EVENT_VM_UNMAPPED, note, &watch);
    return watch.is_hit;
}

TEST(SharedHeap, TellsRegistrationCachesOfThePagesThatItGivesBack)
{
    constexpr std::size_t size = 2 * SharedHeap::max_cached_size;
    const auto heap = std::make_unique<SharedHeap>(*HeapFile::create());
    const Block keeps_the_chunk_mapped = std::move(*heap->allocate(1));
    std::optional<Block> block = std::move(*heap->allocate(size));
    block->data()[0] = std::byte{7};

    SharedHeapView view{address_of_file(heap->file())};
    SharedBytes mapped = forgotten_after_use(*view.map(block->address()), size);
    EXPECT_TRUE(is_reported_as_unmapped(mapped.get(), [&] { mapped.reset(); }));
    EXPECT_EQ(block->data()[0], std::byte{7});
    EXPECT_TRUE(is_reported_as_unmapped(block->data(), [&] { block.reset(); }));
}

} // namespace
} // namespace nbx
