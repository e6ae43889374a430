// SPDX-License-Identifier: BSD-3-Clause
// Says what a stalled thread waits for.
#pragma once

#include "ompi/mca/pml/nbx/engine/progress_loop.hpp"

#include <deque>

namespace nbx::pml {

using ProgressLoops = std::deque<ProgressLoop>;

// The MPI call that this thread is in, read from its stack. Empty if no symbol there tells.
std::string current_mpi_call();

struct StallReport {
    std::string awaited;                    // empty if there is nothing to say
    std::optional<nbx_process_name_t> peer; // a process that the thread waits for
};

// Both take each worker lock in turn. The second is for a thread that is in Open MPI's progress, where it may
// be waiting for any of the requests.
StallReport describe_blocking(const ProgressLoops &loops, const Budget &budget, const Operation &operation);
StallReport describe_requests(const ProgressLoops &loops, const Budget &budget, std::string_view call);

std::string describe_cycle(std::span<const wire::Waiter> cycle);

} // namespace nbx::pml
