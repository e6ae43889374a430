// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/driver.hpp"

#include "ompi/mca/pml/nbx/herald.hpp"

namespace nbx::pml {

unsigned Driver::poll() noexcept
{
    if (!ownership().try_lock()) {
        return 0;
    }
    const unsigned events = engine_.worker().poll();
    return events + let_go();
}

// Gives up the ownership, and returns how many requests it completed then.
unsigned Driver::let_go() noexcept
{
    // MPI has no way to fail the receives that a lost message was meant for.
    if (const auto &failure = engine_.worker().failure()) [[unlikely]] {
        end_job_in_flight(*failure);
    }
    Queue<Operation> finished = engine_.finished().take_requests();
    ownership().unlock();
    unsigned completed = 0;
    for (; !finished.empty(); ++completed) {
        nbx_pml_request_complete(finished.pop());
    }
    return completed;
}

void Driver::let_others_run(Pace &pace) noexcept
{
    // The launcher does not always know that ranks share a core.
    constexpr unsigned idle_polls_before_yield = 4096;
    const bool shares_core = nbx_ranks_outnumber_cores();
    const bool may_share_core = pace.idle_polls > idle_polls_before_yield;
    pace.is_alone = ownership().biased() && !shares_core && !may_share_core;
    let_go();
    if (pace.polls >= polls_between_rounds_ || (pace.idle_polls != 0 && shares_core)) {
        pace.polls = 0;
        nbx_progress_all();
    } else if (may_share_core) {
        sched_yield();
    } else if (!ownership().biased()) {
        cpu_pause();
    }
    ownership().lock();
}

} // namespace nbx::pml
