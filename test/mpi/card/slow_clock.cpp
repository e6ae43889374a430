// nbx judges a target by whether it answers within 100 µs, which the stand-in card on a crowded machine
// cannot promise. So a test, or NBX_TEST_SLOW_CLOCK for the whole run, can slow the process's monotonic
// clock.
#include "card/controls.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr std::int64_t second = 1'000'000'000;

std::atomic<std::int64_t> slow_since;
std::atomic<int> slow_factor{1};

int read_real_clock(clockid_t clock, timespec *time)
{
    static auto *const real = reinterpret_cast<decltype(clock_gettime) *>(dlsym(RTLD_NEXT, "clock_gettime"));
    return real(clock, time);
}

std::int64_t real_nanoseconds()
{
    timespec time{};
    read_real_clock(CLOCK_MONOTONIC, &time);
    return time.tv_sec * second + time.tv_nsec;
}

[[gnu::constructor]] void follow_environment()
{
    if (const char *factor = std::getenv("NBX_TEST_SLOW_CLOCK")) {
        nbx_card_slow_clock(std::atoi(factor));
    }
}

} // namespace

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
extern "C" int clock_gettime(clockid_t clock, timespec *time) noexcept
{
    const int factor = slow_factor;
    if (clock != CLOCK_MONOTONIC || factor == 1) {
        return read_real_clock(clock, time);
    }
    const std::int64_t since = slow_since;
    const std::int64_t now = since + (real_nanoseconds() - since) / factor;
    *time = {now / second, now % second};
    return 0;
}

void nbx_card_slow_clock(int factor)
{
    slow_since = real_nanoseconds();
    slow_factor = factor;
}
