// SPDX-License-Identifier: BSD-3-Clause
// Making a window, freeing it, and asking for its memory. These take the worker lock.
#pragma once

#include "ompi/mca/osc/nbx/setup/comm.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

#include <variant>

namespace nbx::osc {

// Collective. Completes what is still open, and returns once no rank can reach our memory.
Status shut_down(Window &window);

// Completes the unfinished puts and gets of the windows that the program has not freed. Where UCX emulates a
// get, it can crash the target if either side ends while the reply is under way.
Status finish_transfers(Engine &engine);

// For a window that was never freed. The other ranks may be gone, or still sending.
void abandon(std::unique_ptr<Window> window);

struct LoadableMemory {
    std::size_t size = 0;
    std::ptrdiff_t disp_unit = 1;
    void *base = nullptr;
};

// Size 0 where the program cannot load and store a rank's memory.
Status query_memory(Window &window, int rank, LoadableMemory &memory);

// Collective, among ranks that have agreed. Open MPI has no fallback from here, so it fails on all ranks
// or on none.
std::variant<std::unique_ptr<Window>, ErrorReport> create_window(Comm &comm, const nbx_creation_t &call,
                                                                 const nbx_parameters_t &parameters,
                                                                 RemoteAtomics remote_atomics,
                                                                 Runtime &runtime, Engine &engine);

} // namespace nbx::osc
