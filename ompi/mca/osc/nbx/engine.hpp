// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/counters.hpp"
#include "ompi/mca/osc/nbx/stall/stall.hpp"
#include "ompi/mca/osc/nbx/sync/lazy_locks.hpp"
#include "ompi/mca/osc/nbx/window/target.hpp"

namespace nbx::osc {

class Window;

// Runs the windows that share one worker: hands them their messages, and keeps their targets moving.
// Unless a call says otherwise, it needs the worker's ownership.
class Engine final : public Client {
public:
    Engine(Worker &worker, const nbx_parameters_t &parameters) noexcept;
    Engine(const Engine &) = delete;
    Engine &operator=(const Engine &) = delete;
    ~Engine() = default;

    // Ends our use of the worker. Takes the ownership.
    void stop() noexcept;

    Worker &worker() const noexcept { return worker_; }
    FinishedRequests &finished_requests() noexcept { return finished_; }
    LazyLocks &lazy_locks() noexcept { return lazy_locks_; }
    Counters &counters() noexcept { return counters_; } // needs no ownership
    std::chrono::seconds stall_limit() const noexcept
    {
        return std::chrono::seconds{parameters_.stall_seconds};
    }
    const nbx_parameters_t &parameters() const noexcept { return parameters_; }
    // Names the MPI call that has the ownership, for the report of a stall.
    void enter(const char *call) noexcept { call_ = call; }

    // A quick peer can write before our part of the window is ready, so messages wait until it is opened.
    WindowId reserve_id();
    void open(WindowId id, Window &window);
    void release_id(WindowId id) noexcept;
    std::vector<Window *> open_windows() const;
    std::size_t window_count() const noexcept { return slots_.size() - free_slots_.size(); }

    void watch(Target &target)
    {
        if (target.watch_index == Target::not_listed) {
            watched_.push_back(&target);
            target.watch_index = watched_.size() - 1;
        }
    }
    void unwatch(Target &target) noexcept;

    // Makes progress until `done`. Others may take the ownership meanwhile.
    template <typename Done>
    Status wait(Stall stall, Done done)
    {
        bool is_done = done();
        for (unsigned idle_polls = 0; !is_done && !worker_.failure();) {
            idle_polls = worker_.poll() == 0 ? idle_polls + 1 : 0;
            is_done = done();
            if (!is_done) {
                let_others_run(idle_polls, stall);
            }
        }
        return health();
    }
    // The worker's failure, if any, for a call that will return it to the program.
    Status health() { return worker_.failure() ? deliver_failure() : Status{}; }

    // These two are for the program's threads, without the ownership.
    unsigned poll_and_complete_requests() noexcept;
    // Progress for a call that has nothing to wait for, so that polling with it works. Nearly free. Now and
    // then it runs Open MPI's progress, which may yield: sooner for a call that does no work of its own.
    enum class Tick : std::uint8_t { working = 1, polling = 16 };
    void tick(Tick kind = Tick::working) noexcept
    {
        if (add_alone(ticks_, static_cast<unsigned>(kind)) >= ticks_between_rounds || worker_.wants_polling())
            [[unlikely]] {
            tick_slowly();
        }
    }

    void receive(Bytes message) override;
    unsigned progress() override;

private:
    static constexpr unsigned ticks_between_rounds = 1024;
    // A poll takes the watched targets in turn, so that its cost does not grow with their number.
    static constexpr std::size_t most_visits = 32;

    struct Slot {
        Window *window = nullptr;
        std::uint32_t generation = 0;
        std::vector<Blob> early_messages;
    };

    // How far a failure of the worker has been passed on.
    struct Aftermath {
        bool is_delivered = false; // to the program, as an error
        bool is_printed = false;
        std::optional<std::uint64_t> failures_before_announcing;
    };

    Status deliver_failure();
    void spread_failure();
    void tell_of_undelivered_failure() noexcept;
    void let_others_run(unsigned idle_polls, Stall &stall) noexcept;
    void check_unattended_stalls() noexcept;
    void tick_slowly() noexcept;

    Worker &worker_;
    std::atomic<unsigned> ticks_{0};
    const char *call_ = nullptr;
    unsigned polls_ = 0;
    int waits_ = 0;
    unsigned rounds_ = 0;
    Counters counters_;
    FinishedRequests finished_;
    LazyLocks lazy_locks_;
    std::vector<Target *> watched_;
    std::size_t next_to_advance_ = 0;
    std::size_t next_to_check_ = 0;
    std::vector<Slot> slots_;
    std::vector<std::uint32_t> free_slots_;
    nbx_parameters_t parameters_;
    Aftermath aftermath_;
};

} // namespace nbx::osc
