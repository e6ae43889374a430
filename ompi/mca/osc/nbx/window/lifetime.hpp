// SPDX-License-Identifier: BSD-3-Clause
// The calls on a window as a whole. These take the ownership.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Collective. Completes what is still open, and returns once no rank can reach our memory.
Status shut_down(Window &window);

// For a window that was never freed. The other ranks may be gone, or still sending.
void abandon(std::unique_ptr<Window> window);

struct LoadableMemory {
    std::size_t size = 0;
    std::ptrdiff_t disp_unit = 1;
    void *base = nullptr;
};

// Size 0 where the program cannot load and store a rank's memory.
Status query_memory(Window &window, int rank, LoadableMemory &memory);

} // namespace nbx::osc
