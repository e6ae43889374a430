// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/util/reserve.hpp"

#include <atomic>
#include <cstddef>
#include <exception>

#include <sys/mman.h>

namespace nbx {
namespace {

// Enough to map the first chunk of a few local peers' shared heaps, and for UCX's first buffers.
constexpr std::size_t reserve_bytes = std::size_t{32} << 20;

std::atomic<void *> reserve{MAP_FAILED};

} // namespace

MemoryReserve::MemoryReserve() noexcept
{
    prepare_thread();
    void *const earlier = reserve.exchange(
        mmap(nullptr, reserve_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (earlier != MAP_FAILED) {
        munmap(earlier, reserve_bytes);
    }
}

bool MemoryReserve::spend() noexcept
{
    void *const start = reserve.exchange(MAP_FAILED);
    return start != MAP_FAILED && munmap(start, reserve_bytes) == 0;
}

// This makes the dynamic linker allocate the thread-local storage of libstdc++.
void MemoryReserve::prepare_thread() noexcept
{
    [[maybe_unused]] const volatile int in_flight = std::uncaught_exceptions();
}

} // namespace nbx
