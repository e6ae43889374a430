// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/engine.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/window/dispatch.hpp"

#include <mutex>

namespace nbx::osc {
namespace {

// The launcher does not always know that threads share a core, so a long wait yields in any case. A yield
// that takes a few microseconds has let another waiter run, and then the next wait yields sooner. One that
// takes a time slice has gone to someone who computes.
constexpr unsigned most_polls_before_yield = 2048;
constexpr unsigned fewest_polls_before_yield = 16;
thread_local unsigned polls_before_yield = most_polls_before_yield;

void yield_and_learn() noexcept
{
    constexpr std::chrono::nanoseconds longest_alone{1500};
    constexpr std::chrono::microseconds longest_turn{100};
    const auto start = Clock::now();
    sched_yield();
    const auto away = Clock::now() - start;
    const bool took_turns = away > longest_alone && away < longest_turn;
    polls_before_yield = took_turns ? fewest_polls_before_yield : most_polls_before_yield;
}

// Open MPI's own waits never yield unless told to. So a target yields once after it has served someone who
// then falls silent, perhaps for want of this core.
void yield_after_serving(bool has_served) noexcept
{
    thread_local unsigned polls_left = 0;
    if (has_served) {
        polls_left = polls_before_yield;
    } else if (polls_left != 0 && --polls_left == 0) {
        yield_and_learn();
    }
}

} // namespace

Engine::Engine(Worker &worker, const nbx_parameters_t &parameters) noexcept
    : worker_{worker}, parameters_{parameters}
{
    if (nbx_thread_multiple()) {
        worker_.ownership().expect_threads();
    }
    const std::lock_guard owner{worker_.ownership()};
    worker_.set_client(Service::one_sided, this);
}

void Engine::stop() noexcept
{
    const std::lock_guard owner{worker_.ownership()};
    worker_.set_client(Service::one_sided, nullptr);
}

WindowId Engine::reserve_id()
{
    if (free_slots_.empty()) {
        slots_.emplace_back();
        free_slots_.reserve(slots_.capacity()); // so that release_id cannot fail
        free_slots_.push_back(static_cast<std::uint32_t>(slots_.size() - 1));
    }
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    return {slot, slots_[slot].generation};
}

void Engine::open(WindowId id, Window &window)
{
    slots_[id.slot].window = &window;
    aftermath_.failures_before_announcing.reset(); // its ranks have not heard of one yet
    for (const Blob &message : std::exchange(slots_[id.slot].early_messages, {})) {
        receive(message);
    }
}

void Engine::release_id(WindowId id) noexcept
{
    slots_[id.slot] = {nullptr, id.generation + 1, {}};
    free_slots_.push_back(id.slot);
}

std::vector<Window *> Engine::open_windows() const
{
    std::vector<Window *> windows;
    for (const Slot &slot : slots_) {
        if (slot.window != nullptr) {
            windows.push_back(slot.window);
        }
    }
    return windows;
}

void Engine::unwatch(Target &target) noexcept
{
    if (target.watch_index != Target::not_listed) {
        watched_.back()->watch_index = target.watch_index;
        watched_[target.watch_index] = watched_.back();
        watched_.pop_back();
        target.watch_index = Target::not_listed;
    }
}

void Engine::receive(Bytes message)
{
    if (message.size() < sizeof(wire::Header)) {
        return;
    }
    const auto header = load<wire::Header>(message.data());
    if (header.window.slot >= slots_.size() ||
        slots_[header.window.slot].generation != header.window.generation) {
        return;
    }
    Slot &slot = slots_[header.window.slot];
    if (slot.window != nullptr) [[likely]] {
        dispatch(*slot.window, header, message.subspan(sizeof header));
    } else {
        slot.early_messages.emplace_back(message.begin(), message.end());
    }
}

unsigned Engine::progress()
{
    if (worker_.failure()) [[unlikely]] {
        spread_failure();
    }
    if (watched_.empty()) {
        return 0;
    }
    // A poll that visits only some targets always reads the clock, or the same ones could miss it every time.
    constexpr unsigned rounds_between_clocks = 32;
    const bool reads_clock = ++rounds_ % rounds_between_clocks == 0 || watched_.size() > most_visits;
    const auto now = reads_clock ? Clock::now() : Clock::time_point{};
    unsigned events = 0;
    for (std::size_t visits = std::min(watched_.size(), most_visits); visits != 0; --visits) {
        next_to_advance_ =
            (next_to_advance_ == 0 ? watched_.size() : std::min(next_to_advance_, watched_.size())) - 1;
        Target &target = *watched_[next_to_advance_];
        events += target.advance() ? 1 : 0;
        if (!target.needs_watching()) {
            unwatch(target);
            target.alarm.reset();
            target.unattended_stall.reset();
        } else if (reads_clock) {
            target.ring_if_overdue(now);
        }
    }
    return events;
}

void Engine::let_others_run(unsigned idle_polls, Stall &stall) noexcept
{
    const bool crowded = idle_polls != 0 && nbx_ranks_outnumber_cores();
    const bool round_is_due = ++waits_ >= parameters_.progress_iterations;
    const char *call = call_;
    if (round_is_due) {
        waits_ = 0;
        stall.check(call);
    }

    worker_.ownership().unlock();
    if (round_is_due || crowded) {
        nbx_progress_all();
    } else if (idle_polls > fewest_polls_before_yield && idle_polls > polls_before_yield) {
        yield_and_learn();
    } else if (!worker_.ownership().biased()) {
        cpu_pause();
    }
    worker_.ownership().lock();
    enter(call);
}

// MPI_Wait is not our call, and MPI_Win_complete may return before the post.
void Engine::check_unattended_stalls() noexcept
{
    for (std::size_t visits = std::min(watched_.size(), most_visits); visits != 0; --visits) {
        Target *target = watched_[next_to_check_++ % watched_.size()];
        std::optional<Stall> &stall = target->unattended_stall;
        if (target->waiters != 0 || !(target->owes_post() || target->owes_request())) {
            stall.reset();
            continue;
        }
        const std::uint64_t heartbeat = target->heartbeat();
        if (std::exchange(target->heartbeat_at_stall, heartbeat) != heartbeat || !stall) {
            stall.emplace(target->window, Stall::Awaited::target, target->rank);
        }
        stall->check(target->owes_request() ? "a request" : "MPI_Win_start");
    }
}

unsigned Engine::poll_and_complete_requests() noexcept
{
    if (!worker_.ownership().try_lock()) {
        return 0;
    }
    unsigned events = worker_.poll();
    if (constexpr unsigned polls_between_checks = 32; ++polls_ % polls_between_checks == 0) {
        check_unattended_stalls();
    }
    if (worker_.failure()) [[unlikely]] {
        tell_of_undelivered_failure();
    }
    Completion *finished = finished_.take();
    worker_.ownership().unlock();
    yield_after_serving(events != 0 || finished != nullptr);
    return events + complete_requests(finished);
}

void Engine::tick_slowly() noexcept
{
    if (ticks_.load(std::memory_order_relaxed) >= ticks_between_rounds) {
        ticks_.store(0, std::memory_order_relaxed);
        nbx_progress_all();
    } else {
        poll_and_complete_requests();
    }
}

} // namespace nbx::osc
