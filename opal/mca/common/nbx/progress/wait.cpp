// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/progress/wait.hpp"

namespace nbx {

namespace {

// The launcher does not always know that ranks share a core, so a long wait yields in any case.
constexpr unsigned max_polls_before_yield = 2048;
constexpr unsigned min_polls_before_yield = 16;
thread_local unsigned polls_before_yield = max_polls_before_yield;

// Infers from the yield's duration who else uses this core. A few microseconds mean another waiting rank, so
// the next wait yields sooner. Less means nobody, and a whole time slice means a process that computes.
void yield_and_learn() noexcept
{
    constexpr std::chrono::nanoseconds max_time_alone{1500};
    constexpr std::chrono::microseconds max_turn{100};
    const auto start = std::chrono::steady_clock::now();
    sched_yield();
    const auto away = std::chrono::steady_clock::now() - start;
    const bool took_turns = away > max_time_alone && away < max_turn;
    polls_before_yield = took_turns ? min_polls_before_yield : max_polls_before_yield;
}

} // namespace

unsigned pause_between_polls(const Worker &worker, unsigned idle_polls, bool round_is_due) noexcept
{
    const bool shares_core = nbx_ranks_outnumber_cores();
    if (round_is_due || (shares_core && idle_polls != 0)) {
        nbx_progress_all();
    } else if (idle_polls > min_polls_before_yield && idle_polls > polls_before_yield) {
        yield_and_learn();
    } else if (!worker.biased()) {
        cpu_pause();
    }
    if (shares_core || !worker.biased()) {
        return 0;
    }
    // No other program thread wants the lock, so the wait may poll without pauses and see a message sooner. A
    // short wait avoids reading the thread-local variable, which costs a function call in a shared library.
    return idle_polls < min_polls_before_yield ? min_polls_before_yield : polls_before_yield;
}

void yield_after_serving(bool has_served) noexcept
{
    thread_local unsigned polls_left = 0;
    if (has_served) {
        polls_left = polls_before_yield;
    } else if (polls_left != 0 && --polls_left == 0) {
        yield_and_learn();
    }
}

} // namespace nbx
