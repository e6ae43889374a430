// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/progress/poller.hpp"

namespace nbx::osc {

void Poller::unwatch(Pollable &item) noexcept
{
    assert(worker_.is_locked());
    if (item.index_ != Pollable::not_watched) {
        watched_.back()->index_ = item.index_;
        watched_[item.index_] = watched_.back();
        watched_.pop_back();
        item.index_ = Pollable::not_watched;
    }
}

unsigned Poller::progress()
{
    if (worker_.failure()) [[unlikely]] {
        spread_failure();
    }
    if (watched_.empty()) {
        return 0;
    }
    // A poll that reaches only some items always reads the clock, or the same ones could miss it every time.
    constexpr unsigned rounds_between_clocks = 32;
    const bool reads_clock = ++rounds_ % rounds_between_clocks == 0 || watched_.size() > max_items_per_poll;
    const auto now = reads_clock ? Clock::now() : Clock::time_point{};
    unsigned events = 0;
    for (std::size_t left = std::min(watched_.size(), max_items_per_poll); left != 0; --left) {
        next_to_poll_ = (next_to_poll_ == 0 ? watched_.size() : std::min(next_to_poll_, watched_.size())) - 1;
        Pollable &item = *watched_[next_to_poll_];
        const auto [has_moved, is_finished] = item.poll(reads_clock ? &now : nullptr);
        events += has_moved ? 1 : 0;
        if (is_finished) {
            unwatch(item);
        }
    }
    return events;
}

void Poller::check_stalls() noexcept
{
    for (std::size_t left = std::min(watched_.size(), max_items_per_poll); left != 0; --left) {
        watched_[next_to_check_++ % watched_.size()]->check_stall();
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
    if (ticks_.load(std::memory_order_relaxed) >= ticks_between_rounds) {
        ticks_.store(0, std::memory_order_relaxed);
        nbx_progress_all();
    } else {
        poll_and_complete_requests();
    }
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
    for (Pollable *item : watched_) {
        item->fail();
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
