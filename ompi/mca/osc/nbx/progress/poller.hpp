// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/base/completions.hpp"
#include "ompi/mca/osc/nbx/base/counters.hpp"
#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/progress/pollable.hpp"
#include "ompi/mca/osc/nbx/progress/stall.hpp"
#include "ompi/mca/osc/nbx/progress/wakeup_timer.hpp"
#include "opal/mca/common/nbx/progress/wait.hpp"

namespace nbx::osc {

// Makes osc/nbx's progress on one worker: for blocking calls, for Open MPI's progress loop and for the
// progress thread. Unless a call says otherwise, it needs the worker lock.
class Poller : public Client, Immovable {
public:
    Poller(Worker &worker, const nbx_parameters_t &parameters) noexcept
        : worker_{worker}, pace_{parameters.progress_iterations}, parameters_{parameters}
    {
    }

    // These three need no lock.
    Worker &worker() const noexcept { return worker_; }
    Counters &counters() noexcept { return counters_; }
    const nbx_parameters_t &parameters() const noexcept { return parameters_; }

    FinishedRequests &finished_requests() noexcept { return finished_; }
    // Names the MPI call that holds the worker lock, for the report of a stall.
    void enter(const char *call) noexcept { call_ = call; }

    void watch(Pollable &item)
    {
        assert(worker_.is_locked());
        busy_.move_here(item);
    }
    void unwatch(Pollable &item) const noexcept
    {
        assert(worker_.is_locked());
        WatchList::remove(item);
    }

    // Makes progress until `done`, or until the worker fails. Other threads may take the lock meanwhile.
    template <typename Done>
    Status wait(Stall stall, Done done)
    {
        const char *call = call_;
        const auto unlock = [&](bool round_is_due) {
            if (round_is_due) {
                stall.check(call, parameters_.stall_seconds);
            }
            worker_.unlock();
        };
        wait_until(
            worker_, pace_, [&] { return done() || worker_.failure(); }, unlock);
        enter(call);
        return health();
    }
    // The worker's failure, if any, for a call that will return it to the program.
    Status health() { return worker_.failure() ? deliver_failure() : Status{}; }

    // A thread of the program calls these two without the lock.
    unsigned poll_and_complete_requests() noexcept;
    // Progress for a call that has nothing to wait for, so that a program can poll with that call. It is
    // nearly free. Now and then it runs Open MPI's progress, which may yield, and sooner for a call that only
    // polls.
    enum class Tick : std::uint8_t { working = 1, polling = 16 };
    void tick(Tick kind = Tick::working) noexcept
    {
        if (add_alone(ticks_, static_cast<unsigned>(kind)) >=
                next_slow_tick_.load(std::memory_order_relaxed) ||
            worker_.has_queued_message()) [[unlikely]] {
            tick_slowly();
        }
    }
    // Makes the next tick poll, since a new window may depend on UCX.
    void tick_soon() noexcept { next_slow_tick_.store(0, std::memory_order_relaxed); }

    unsigned progress() final;

    // A true answer counts as such a wake-up.
    bool may_wake_early(Clock::time_point now) noexcept;

protected:
    ~Poller() = default;

    // Tells the ranks of all windows that the worker has failed. It is called once, and again after this
    // reset.
    virtual void announce_failure() = 0;
    void forget_announcement() noexcept { failure_.count_before_announcing.reset(); }

private:
    static constexpr unsigned ticks_between_rounds = 1024;

    // How far a failure of the worker has been passed on.
    struct FailureState {
        bool is_delivered = false; // to the program, as an error
        bool is_printed = false;
        std::optional<std::uint64_t> count_before_announcing;
    };

    Status deliver_failure();
    void spread_failure();
    void report_undelivered_failure() noexcept;
    unsigned poll_items(WatchList &list, const Clock::time_point *now);
    void check_stalls() noexcept;
    void tick_slowly() noexcept;
    unsigned choose_ticks_between_polls() noexcept;

    Worker &worker_;
    Clock::time_point last_early_wakeup_;
    // Threads share these without a lock, since a lost update only moves a poll.
    std::atomic<unsigned> ticks_{0};
    std::atomic<unsigned> next_slow_tick_{0};
    std::atomic<unsigned> ticks_between_polls_{1};
    std::atomic<Clock::time_point> last_slow_tick_{};

    const char *call_ = nullptr;
    unsigned polls_ = 0;
    unsigned rounds_ = 0;
    WaitPace pace_;
    Counters counters_;
    FinishedRequests finished_;
    WatchList busy_;
    WatchList waiting_;
    std::size_t next_to_check_ = 0;
    nbx_parameters_t parameters_;
    FailureState failure_;
};

} // namespace nbx::osc
