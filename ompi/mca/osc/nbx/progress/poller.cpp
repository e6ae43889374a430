// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/progress/poller.hpp"

namespace nbx::osc {

unsigned Poller::progress()
{
    if (worker_.failure()) [[unlikely]] {
        spread_failure();
    }
    if (busy_.is_empty() && waiting_.is_empty()) {
        return 0;
    }
    // The progress thread's timed polls are too rare to leave the clock out of any.
    constexpr unsigned rounds_between_clocks = 32;
    if (++rounds_ % rounds_between_clocks != 0 && !worker_.is_held_by_progress_thread()) {
        return poll_items(busy_, nullptr);
    }
    const Clock::time_point now = Clock::now();
    const unsigned events = poll_items(waiting_, &now);
    return events + poll_items(busy_, &now);
}

unsigned Poller::poll_items(WatchList &list, const Clock::time_point *now)
{
    unsigned events = 0;
    list.visit_some([&](Pollable &item) {
        const auto [has_moved, needs] = item.poll(now);
        events += has_moved ? 1 : 0;
        if (needs == Pollable::Needs::nothing) {
            unwatch(item);
        } else {
            (needs == Pollable::Needs::clock ? waiting_ : busy_).move_here(item);
        }
    });
    return events;
}

// Where ranks share cores, a silent target more likely waits for one.
bool Poller::may_wake_early(Clock::time_point now) noexcept
{
    if (now - last_early_wakeup_ < WakeupTimer::max_delay || nbx_ranks_outnumber_cores()) {
        return false;
    }
    last_early_wakeup_ = now;
    return true;
}

void Poller::check_stalls() noexcept
{
    const std::vector<Pollable *> &items = waiting_.items();
    for (std::size_t left = std::min(items.size(), WatchList::max_visits); left != 0; --left) {
        items[next_to_check_++ % items.size()]->check_stall();
    }
}

unsigned Poller::poll_and_complete_requests() noexcept
{
    if (!worker_.try_lock()) {
        return 0;
    }
    unsigned events = worker_.poll();
    if (constexpr unsigned polls_between_checks = 32; ++polls_ % polls_between_checks == 0) {
        check_stalls();
    }
    if (worker_.failure()) [[unlikely]] {
        report_undelivered_failure();
    }
    Completion *finished = finished_.take();
    worker_.unlock();
    yield_after_serving(events != 0 || finished != nullptr);
    return events + complete_requests(finished);
}

void Poller::tick_slowly() noexcept
{
    const bool round_is_due = ticks_.load(std::memory_order_relaxed) >= ticks_between_rounds;
    const unsigned ticks = round_is_due ? 0 : ticks_.load(std::memory_order_relaxed);
    ticks_.store(ticks, std::memory_order_relaxed);
    next_slow_tick_.store(worker_.has_ucx_users()
                              ? std::min(ticks + choose_ticks_between_polls(), ticks_between_rounds)
                              : ticks_between_rounds,
                          std::memory_order_relaxed);
    if (round_is_due) {
        nbx_progress_all();
    } else {
        poll_and_complete_requests();
    }
}

// Polling UCX is a system call over TCP, and Global Arrays makes millions of empty flushes. So a program that
// ticks quickly polls only every few microseconds, and one that ticks slowly does so each time.
unsigned Poller::choose_ticks_between_polls() noexcept
{
    constexpr std::chrono::microseconds often{8};
    constexpr std::chrono::microseconds seldom{32};
    constexpr unsigned max_ticks = 256;
    const Clock::time_point now = Clock::now();
    const Clock::duration gap = now - last_slow_tick_.exchange(now, std::memory_order_relaxed);
    unsigned ticks = ticks_between_polls_.load(std::memory_order_relaxed);
    if (gap < often) {
        ticks = std::min(2 * ticks, max_ticks);
    } else if (gap > seldom) {
        ticks = std::max(ticks / 2, 1U);
    }
    ticks_between_polls_.store(ticks, std::memory_order_relaxed);
    return ticks;
}

Status Poller::deliver_failure()
{
    failure_.is_delivered = true;
    spread_failure();
    return Status{*worker_.failure()}; // NOLINT(bugprone-unchecked-optional-access): the caller has looked
}

// Something that the failed worker owed another rank may be lost. So the failure must reach everyone who
// could wait for that: this process's calls and requests, and all ranks of its windows.
void Poller::spread_failure()
{
    for (const WatchList *list : {&busy_, &waiting_}) {
        for (Pollable *item : list->items()) {
            item->fail();
        }
    }
    if (!failure_.count_before_announcing) {
        failure_.count_before_announcing = worker_.failure_count();
        announce_failure();
    }
}

// For a program's thread outside our calls. If neither the program nor the other ranks can learn of the
// failure, only ending the job keeps them from waiting for ever. But in MPI_Finalize a peer may simply have
// left.
void Poller::report_undelivered_failure() noexcept
{
    const std::optional<Reason> &failure = worker_.failure();
    if (!failure || failure_.is_delivered || nbx_is_finalizing()) {
        return;
    }
    failure_.is_delivered = finished_.has_error();
    const bool is_cut_off = !failure_.is_delivered &&
                            worker_.failure_count() > failure_.count_before_announcing.value_or(UINT64_MAX);
    const bool is_news = failure->cause != Cause::peer_failed || failure_.is_delivered || is_cut_off;
    if (is_news && !std::exchange(failure_.is_printed, true)) {
        guarded(static_cast<int>(nbx_own_name()), "making progress", [&] { return Status{*failure}; });
    }
    if (is_cut_off) {
        nbx_end_job();
    }
}

} // namespace nbx::osc
