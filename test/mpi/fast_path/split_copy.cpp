// Long puts and gets that an idle target helps with. Two ranks on one host, with mpi_yield_when_idle off.
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/interruptions.hpp"
#include "harness/model.hpp"
#include "harness/own_core.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include <algorithm>

namespace {

// These stand between nbx and the system calls.
std::atomic<int> attempts{0};
std::atomic<bool> forbidden{false};

ssize_t cross_memory(long call, pid_t process, const iovec *here, unsigned long here_count,
                     const iovec *there, unsigned long there_count)
{
    ++attempts;
    if (forbidden) {
        errno = EPERM;
        return -1;
    }
    return syscall(call, process, here, here_count, there, there_count, 0);
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t process_vm_readv(pid_t process, const iovec *here, unsigned long here_count, const iovec *there,
                         unsigned long there_count, unsigned long /*flags*/) noexcept
{
    return cross_memory(SYS_process_vm_readv, process, here, here_count, there, there_count);
}

ssize_t process_vm_writev(pid_t process, const iovec *here, unsigned long here_count, const iovec *there,
                          unsigned long there_count, unsigned long /*flags*/) noexcept
{
    return cross_memory(SYS_process_vm_writev, process, here, here_count, there, there_count);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

namespace nbx::test {
namespace {

// Whether the rank gets to a chunk is a race, so this goes on until it has tried. The origin's pauses grow,
// since a target that has yielded its core to a third process needs a time slice to come back.
void transfer_until_attempt(Flavour flavour, Call call, int rank)
{
    constexpr int most_rounds = 300;
    constexpr int longest_pause = 5000; // microseconds
    const Window window{flavour, 3 * mib};
    const OwnCore core{window.rank()};
    Model model{window};
    attempts = 0;
    for (int round = 0; round < most_rounds && gather_from_all(attempts, window.comm())[rank] == 0; ++round) {
        {
            const Epoch epoch{window, Sync::asserted_fence};
            const auto bytes = static_cast<int>(2 * mib + round % 3 - 1);
            const useconds_t pause = std::min(1 + 100 * round, longest_pause);
            const auto interruptions = window.rank() == 0 ? std::make_unique<Interruptions>(pause) : nullptr;
            model.perform(0, 1, {.call = call, .offset = 3, .target_layout = {bytes, MPI_BYTE}});
        }
        model.check_after_epoch();
    }
    EXPECT_TRUE(window.rank() != rank || attempts != 0) << name_of(call);
}

FLAVOUR_SUITE(SplitCopy);

TEST_P(SplitCopy, IsRightWhenTheTargetHelps)
{
    transfer_until_attempt(flavour(), Call::put, 1);
    transfer_until_attempt(flavour(), Call::get, 1);
}

TEST_P(SplitCopy, IsRightWhenTheSystemRefusesEitherSide)
{
    const bool origin_needs_the_call = flavour() == Flavour::create || flavour() == Flavour::dynamic;
    for (int refused = origin_needs_the_call ? 0 : 1; refused <= 1; ++refused) {
        forbidden = rank_in(MPI_COMM_WORLD) == refused;
        transfer_until_attempt(flavour(), Call::put, refused);
        transfer_until_attempt(flavour(), Call::get, refused);
    }
    forbidden = false;
}

// On pml/nbx. The blocks are more, and further apart, than a connection keeps mapped.
TEST(MappedMessages, NeedNoSystemCall)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const OwnCore core{rank};
    const MpiMemory shared = alloc_mem(200 * mib);
    Bytes private_memory(3 * mib);
    attempts = 0;
    for (std::size_t round = 0; round < 40; ++round) {
        const int bytes = static_cast<int>(round % 3 == 0 ? 40 * kib : 2 * mib + round);
        const auto mark = static_cast<std::byte>(round + 1);
        std::byte *buffer = &shared[round % 6 * 31 * mib + round];
        if (rank == 0) {
            std::fill_n(buffer, bytes, mark);
            MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        } else {
            buffer = round % 4 == 0 ? reinterpret_cast<std::byte *>(private_memory.data()) : buffer;
            MPI_Recv(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            ASSERT_EQ(std::count(buffer, buffer + bytes + 1, mark), bytes) << "round " << round;
        }
    }
    EXPECT_EQ(attempts, 0);
}

// Too short to share. After the first in an epoch, these take a quick form.
TEST_P(SplitCopy, ShortOnesAreRightWhenTheSystemBeginsToRefuse)
{
    constexpr int bytes = 5000;
    constexpr int pairs = 4;
    const Window window{flavour(), std::size_t{2} * pairs * bytes};
    Model model{window};
    {
        const Epoch epoch{window, Sync::asserted_fence};
        for (int piece = 0; piece < 2 * pairs; ++piece) {
            forbidden = piece >= pairs;
            model.perform(0, 1,
                          {.call = piece % 2 == 0 ? Call::put : Call::get,
                           .offset = static_cast<std::size_t>(piece) * bytes,
                           .target_layout = {bytes, MPI_BYTE}});
        }
    }
    forbidden = false;
    model.check_after_epoch();
}

} // namespace
} // namespace nbx::test
