// SPDX-License-Identifier: BSD-3-Clause
// With osc_nbx_defer_unlock, MPI_Win_unlock returns before an epoch that only wrote has reached its target.
//
// No MPI call can tell, because nothing else leaves the process meanwhile. An unlock is deferred only while
// no other epoch has a target, so any other operation must pass a synchronisation call or the general path,
// and those first complete it. So do pml/nbx's sends and receives. Only later epochs on the same target and
// window go ahead, since the target executes them in order. All windows then share one worker, whose lock
// these functions need.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Why this process cannot defer unlocks, if it cannot.
std::optional<std::string> obstacle_to_deferring(const Runtime &runtime);

// Takes the first step of the unlock, if it may be deferred.
bool try_defer_unlock(Window &window, Target &target);

Status complete_deferred(Engine &engine);

// For a call that concerns only `rank` of `window`, which may be no rank at all.
inline Status complete_deferred_unless_for(Window &window, int rank)
{
    const Target *deferred = window.engine().deferred_unlock().target();
    if (deferred == nullptr || (&deferred->window == &window && deferred->info.rank == rank)) [[likely]] {
        return {};
    }
    return complete_deferred(window.engine());
}

// Before a window goes: no thread may still be waiting for one of its targets.
Status wait_for_completers(Window &window);

} // namespace nbx::osc
