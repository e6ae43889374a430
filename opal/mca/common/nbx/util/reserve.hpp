// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <new>

#include "opal/mca/common/nbx/util/handle.hpp"

namespace nbx {

// Untouched address space, which nbx releases when memory runs out. A process must go on serving its peers
// after the program has used up ulimit -v, and a new peer needs some memory. A process has one reserve.
class MemoryReserve : Immovable {
public:
    MemoryReserve() noexcept;
    ~MemoryReserve() { spend(); }

    // Unmaps the reserve. False if that has been done already.
    static bool spend() noexcept;
    // Each thread that serves peers calls this first, since even throwing std::bad_alloc can need memory.
    static void prepare_thread() noexcept;
};

// If `step` runs out of memory, releases the reserve and retries. A step that throws must change nothing.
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
