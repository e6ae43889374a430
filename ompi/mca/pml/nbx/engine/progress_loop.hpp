// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/base/errors.hpp"
#include "ompi/mca/pml/nbx/engine/message_engine.hpp"
#include "opal/mca/common/nbx/progress/wait.hpp"

namespace nbx::pml {

// Lets the program's threads poll the engine's worker, and completes the requests that have finished.
class alignas(false_sharing_range) ProgressLoop : Immovable {
public:
    ProgressLoop(MessageEngine &engine, int progress_iterations) noexcept
        : engine_{engine}, worker_{engine.worker()}, polls_per_round_{progress_iterations}
    {
    }

    MessageEngine &engine() const noexcept { return engine_; }
    Worker &worker() const noexcept { return worker_; }
    // Needs no lock. It changes whenever requests are completed.
    std::uint64_t completions() const noexcept { return completions_.load(std::memory_order_relaxed); }

    // Polls until `done`. Between polls it may release the worker lock, so other threads may use the engine.
    // Now and then it calls `on_round` without that lock.
    template <typename Done, typename OnRound>
    [[gnu::flatten]] void wait(Done done, OnRound on_round)
    {
        WaitPace pace{polls_per_round_};
        wait_until(worker(), pace, done, [&](bool round_is_due) {
            unlock_and_complete();
            if (round_is_due) {
                on_round();
            }
        });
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

    // For Open MPI's progress callback. It polls once, unless another thread holds the worker lock.
    unsigned poll() noexcept { return worker().try_lock() ? poll_and_unlock() : 0; }
    unsigned poll_and_unlock() noexcept
    {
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
        if (!finished.empty()) {
            add_alone(completions_, 1);
        }
        worker().unlock();
        unsigned completed = 0;
        for (; !finished.empty(); ++completed) {
            nbx_pml_request_complete(finished.pop());
        }
        return completed;
    }

    MessageEngine &engine_;
    Worker &worker_;
    int polls_per_round_;
    std::atomic<std::uint64_t> completions_{0};
};

} // namespace nbx::pml
