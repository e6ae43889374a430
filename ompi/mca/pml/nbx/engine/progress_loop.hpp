// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/base/errors.hpp"
#include "ompi/mca/pml/nbx/engine/message_engine.hpp"
#include "opal/mca/common/nbx/progress/wait.hpp"

namespace nbx::pml {

// Lets the program's threads poll the engine's worker, and completes the requests that have finished.
class ProgressLoop {
public:
    ProgressLoop(MessageEngine &engine, int progress_iterations) noexcept
        : engine_{engine}, polls_per_round_{progress_iterations}
    {
    }

    Worker &worker() const noexcept { return engine_.worker(); }

    // Polls until `done`. Between polls it may release the worker lock, so other threads may use the engine.
    template <typename Done>
    [[gnu::flatten]] void wait(Done done)
    {
        WaitPace pace{polls_per_round_};
        wait_until(worker(), pace, done, [this](bool /*round_is_due*/) { unlock_and_complete(); });
    }

    // Completes the requests that a call has finished along with its own operation. It too may release the
    // worker lock for a while.
    void complete_requests() noexcept
    {
        if (engine_.finished().has_requests()) [[unlikely]] {
            unlock_and_complete();
            worker().lock();
        }
    }

    // Open MPI's progress callback. It polls once, unless another thread holds the worker lock.
    unsigned poll() noexcept
    {
        if (!worker().try_lock()) {
            return 0;
        }
        const unsigned events = worker().poll();
        return events + unlock_and_complete();
    }

private:
    // Returns how many requests it completed.
    [[gnu::noinline]] unsigned unlock_and_complete() noexcept
    {
        assert(worker().is_locked());
        // Messages may have been lost, and MPI gives us no way to fail the receives that wait for them.
        if (const auto &failure = worker().failure()) [[unlikely]] {
            end_job_in_flight(*failure);
        }
        Queue<Operation> finished = engine_.finished().take_requests();
        worker().unlock();
        unsigned completed = 0;
        for (; !finished.empty(); ++completed) {
            nbx_pml_request_complete(finished.pop());
        }
        return completed;
    }

    MessageEngine &engine_;
    int polls_per_round_;
};

} // namespace nbx::pml
