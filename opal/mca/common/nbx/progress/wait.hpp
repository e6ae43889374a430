// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/transport/worker.hpp"

namespace nbx {

// A wait polls its own worker, and gives all of Open MPI's components a round of progress now and then.
struct WaitPace {
    int polls_per_round;
    int polls = 0; // since the last round
};

// What a wait does between two polls, without the worker lock. Returns up to how many idle polls in a row
// the wait may go on without pausing again.
unsigned pause_between_polls(const Worker &worker, unsigned idle_polls, bool round_is_due) noexcept;

// Polls the worker until `done`. The caller holds the worker lock. Between polls the wait may give the lock
// up, by calling `unlock` with whether a round of Open MPI's progress follows, and then takes it again.
template <typename Done, typename Unlock>
void wait_until(Worker &worker, WaitPace &pace, Done done, Unlock unlock)
{
    assert(worker.is_locked());
    unsigned idle_polls = 0;
    unsigned max_idle_polls = 0;
    if (done()) {
        return;
    }
    while (true) {
        idle_polls = worker.poll() == 0 ? idle_polls + 1 : 0;
        if (done()) {
            return;
        }
        const bool round_is_due = ++pace.polls >= pace.polls_per_round;
        if (round_is_due || idle_polls == 0 || idle_polls > max_idle_polls) {
            pace.polls = round_is_due ? 0 : pace.polls;
            unlock(round_is_due);
            max_idle_polls = pause_between_polls(worker, idle_polls, round_is_due);
            worker.lock();
        }
    }
}

// A progress callback calls this after each poll, since Open MPI's own waits never yield unless told to. It
// yields once when a peer that we have served falls silent: that peer may be waiting for this core.
void yield_after_serving(bool has_served) noexcept;

} // namespace nbx
