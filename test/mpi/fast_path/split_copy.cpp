// Long puts and gets that an idle target helps with. Two ranks on one host, with mpi_yield_when_idle off.
#include "harness/counters.hpp"
#include "harness/epoch.hpp"
#include "harness/fixture.hpp"
#include "harness/interruptions.hpp"
#include "harness/model.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include <algorithm>
#include <sched.h>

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

// Keeps this thread on one core, another for each rank. On a shared one the origin would always finish alone.
class OwnCore {
public:
    explicit OwnCore(int rank)
    {
        sched_getaffinity(0, sizeof allowed_, &allowed_);
        cpu_set_t one{};
        for (int core = 0, place = rank % CPU_COUNT(&allowed_); place >= 0; ++core) {
            if (CPU_ISSET(core, &allowed_) && place-- == 0) {
                CPU_SET(core, &one);
            }
        }
        sched_setaffinity(0, sizeof one, &one);
    }
    OwnCore(const OwnCore &) = delete;
    OwnCore &operator=(const OwnCore &) = delete;
    ~OwnCore() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

private:
    cpu_set_t allowed_{};
};

// Whether the rank gets to a chunk is a race, so this goes on until it has tried.
void transfer_until_attempt(Flavour flavour, Call call, int rank)
{
    constexpr int most_rounds = 2000;
    const Window window{flavour, 3 * mib};
    const OwnCore core{window.rank()};
    Model model{window};
    attempts = 0;
    for (int round = 0; round < most_rounds && gather_from_all(attempts, window.comm())[rank] == 0; ++round) {
        {
            const Epoch epoch{window, Sync::asserted_fence};
            const auto bytes = static_cast<int>(2 * mib + round % 3 - 1);
            const auto interruptions = window.rank() == 0 ? std::make_unique<Interruptions>() : nullptr;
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

void send_to_rank_1(int count, bool blocks)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    std::vector<int> buffer(25'000);
    const int size = static_cast<int>(buffer.size());
    for (int round = 1; round <= count; ++round) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank == 0) {
            std::ranges::fill(buffer, round);
            MPI_Send(buffer.data(), size, MPI_INT, 1, 0, MPI_COMM_WORLD);
        } else if (blocks) {
            MPI_Recv(buffer.data(), size, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        } else {
            MPI_Irecv(buffer.data(), size, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
        EXPECT_EQ(std::ranges::count(buffer, round), size);
    }
}

int streamed_of(int count, bool blocks)
{
    return static_cast<int>(
        counted_during([&] { send_to_rank_1(count, blocks); }, "pml_nbx_")["streamed_receives"]);
}

TEST(TimedMessages, TryBothProtocolsOnlyInBlockingReceives)
{
    const int rank = rank_in(MPI_COMM_WORLD);
    const OwnCore core{rank};
    // Where the kernel refuses cross-memory copies, all messages take fragments.
    const bool streams_all = streamed_of(1, false) != 0;
    EXPECT_EQ(streamed_of(40, false), streams_all ? 40 : 0);
    EXPECT_EQ(streamed_of(32, true), streams_all ? 32 : 0);
    EXPECT_EQ(streamed_of(3, true), rank == 1 ? 3 : 0);
    send_to_rank_1(600, true);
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
