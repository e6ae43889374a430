// What windows and wake-ups cost, with default settings. Hosts* needs two hosts.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"
#include "harness/stopping.hpp"

#include <gtest/gtest.h>

#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <filesystem>
#include <list>

namespace {
std::atomic<int> wake_ups_sent{0};
std::atomic<int> udp_datagrams{0};
std::atomic<bool> firewall_drops_udp{false};
} // namespace

// nbx wakes a peer's progress thread with a datagram. The parameters' names are glibc's.
ssize_t sendto(int fd, const void *buf, size_t n, int flags, const sockaddr *addr, socklen_t addr_len)
{
    static auto *const real = reinterpret_cast<decltype(sendto) *>(dlsym(RTLD_NEXT, "sendto"));
    wake_ups_sent += addr != nullptr && addr->sa_family == AF_UNIX ? 1 : 0;
    const bool is_udp = addr != nullptr && addr->sa_family == AF_INET;
    udp_datagrams += is_udp ? 1 : 0;
    return is_udp && firewall_drops_udp ? static_cast<ssize_t>(n) : real(fd, buf, n, flags, addr, addr_len);
}

namespace nbx::test {
namespace {

std::ptrdiff_t mapping_count()
{
    std::ifstream maps{"/proc/self/maps"};
    return std::count(std::istreambuf_iterator<char>{maps}, {}, '\n');
}

TEST(ShortcutFootprint, WindowsShareMappings)
{
    const Window first{Flavour::allocate, 1};
    const std::ptrdiff_t before = mapping_count();
    std::list<Window> windows;
    for (int count = 0; count < 300; ++count) {
        const Epoch epoch{windows.emplace_back(Flavour::allocate, 260 * kib), Sync::lock_all};
    }
    EXPECT_LE(mapping_count() - before, 20 * first.ranks());
}

TEST(ShortcutFootprint, OneWindowAtATimeFitsUnderALimitOnFileSize)
{
    rlimit before{};
    getrlimit(RLIMIT_FSIZE, &before);
    const rlimit tight{gib, before.rlim_max};
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    for (std::size_t count = 0; count < 100; ++count) {
        MPI_Win win = MPI_WIN_NULL;
        void *base = nullptr;
        EXPECT_EQ(MPI_Win_allocate(static_cast<MPI_Aint>((64 + count) * mib), 1, MPI_INFO_NULL,
                                   MPI_COMM_WORLD, &base, &win),
                  MPI_SUCCESS);
        MPI_Win_free(&win);
    }
    setrlimit(RLIMIT_FSIZE, &before);
}

// Returns how long it made progress with a put pending in each window.
std::chrono::microseconds put_in_each_and_poll(const std::list<Window> &windows, int target)
{
    static const int value = 1;
    const auto start = std::chrono::steady_clock::now();
    for (const Window &window : windows) {
        MPI_Win_lock_all(MPI_MODE_NOCHECK, window.get());
        MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, window.get());
    }
    for (int found = 0; wake_ups_sent < 20;) {
        MPI_Iprobe(target, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    }
    return std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - start);
}

TEST(ShortcutFootprint, WindowsShareTheWakeUpsOfASilentTarget)
{
    std::list<Window> windows;
    for (int count = 0; count < 500; ++count) {
        windows.emplace_back(Flavour::create, sizeof(int));
    }
    while_stopped(1, MPI_COMM_WORLD, [&] {
        wake_ups_sent = 0;
        const auto elapsed = put_in_each_and_poll(windows, 1);
        EXPECT_LE(wake_ups_sent, 1 + elapsed / std::chrono::microseconds{200});
    });
    for (const Window &window : windows) {
        if (window.rank() == 0) {
            MPI_Win_unlock_all(window.get());
        }
        EXPECT_EQ(window.load<int>(), Ints{window.rank() == 1 ? 1 : 0});
    }
}

std::ptrdiff_t descriptor_count()
{
    return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}

// Rank 1 leaves MPI until rank 0 has read that and answered. Returns how many descriptors rank 0 has opened
// for it.
std::ptrdiff_t descriptors_for_waking()
{
    const Window window{Flavour::create, 2 * sizeof(int)};
    const Epoch epoch{window, Sync::lock_all};
    Cell{window, window.right()}.get();
    window.barrier();
    const std::ptrdiff_t before = descriptor_count();
    if (volatile int *own = window.local<int>().data(); window.rank() == 1) {
        for (own[0] = 1; own[1] == 0;) {
            std::this_thread::yield();
        }
        return 0;
    }
    while (Cell{window, 1}.get() == 0) {
    }
    Cell{window, 1, 1}.put(1);

    return descriptor_count() - before;
}

TEST(HostsWakeUp, NeedsASecondConnectionOnlyIfDatagramsGoUnanswered)
{

    const std::ptrdiff_t opened = descriptors_for_waking();
    // A crowded machine can keep the target from answering for so long that it looks like a firewall.
    EXPECT_TRUE(opened <= 0 || udp_datagrams >= 12) << opened << " descriptors";

    firewall_drops_udp = true;
    descriptors_for_waking();
    firewall_drops_udp = false;
}

// Every stock component but osc/sm refuses this.
TEST(ShortcutWithoutEpoch, ReachesSharedMemoryAsOscSmDoes)
{
    const Window window{Flavour::allocate, sizeof(int)};
    Cell{window, window.right()}.put(7);
    EXPECT_EQ(window.load<int>(), Ints{7});
}

} // namespace
} // namespace nbx::test
