// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <new>

namespace nbx {

// Untouched address space that nbx holds while it runs. A target must go on serving after its program has
// used up ulimit -v, and first contact with an origin needs some memory. A process has one reserve.
class MemoryReserve {
public:
    MemoryReserve() noexcept;
    MemoryReserve(const MemoryReserve &) = delete;
    MemoryReserve &operator=(const MemoryReserve &) = delete;
    ~MemoryReserve() { spend(); }

    // Gives the reserve back to the system. False if that has been done already.
    static bool spend() noexcept;
    // Each thread that serves calls this once, since a thread's first exception takes memory too.
    static void prepare_thread() noexcept;
};

// Runs a step that changes nothing when it throws. If memory runs out, runs it again on the reserve.
template <typename Step>
decltype(auto) with_reserve(Step step)
{
    try {
        return step();
    } catch (const std::bad_alloc &) {
        MemoryReserve::spend();
        return step();
    }
}

} // namespace nbx
