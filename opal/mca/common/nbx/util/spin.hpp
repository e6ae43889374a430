// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <atomic>
#include <cstddef>

#include <sched.h>

namespace nbx {

// Data that different cores write is kept this far apart, since processors fetch cache lines in pairs.
inline constexpr std::size_t false_sharing_range = 128;

inline void cpu_pause() noexcept
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

inline void prefetch_for_writing(const void *address) noexcept
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*static_cast<const char *>(address))); // the builtin needs a -m option
#else
    __builtin_prefetch(address, 1);
#endif
}

// Waits without making progress, for a thread or process that needs nothing from us but perhaps our core.
template <typename Done>
void spin_until(Done done) noexcept
{
    constexpr unsigned spins_before_yield = 128;
    for (unsigned spins = 0; !done(); ++spins) {
        if (spins < spins_before_yield) {
            cpu_pause();
        } else {
            sched_yield();
        }
    }
}

// Adds to a word that has one writer at a time, with no atomic instruction.
template <typename T>
T add_alone(std::atomic<T> &word, std::type_identity_t<T> amount) noexcept
{
    const T sum = word.load(std::memory_order_relaxed) + amount;
    word.store(sum, std::memory_order_relaxed);
    return sum;
}

} // namespace nbx
