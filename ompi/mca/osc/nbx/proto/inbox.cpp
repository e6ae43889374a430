// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/proto/inbox.hpp"

#include "ompi/mca/osc/nbx/proto/executor.hpp"

namespace nbx::osc {

void Inbox::receive(std::uint8_t flags, Bytes records)
{
    if (waiting_.empty() && may_serve(flags, records)) [[likely]] {
        serve(flags, records);
    } else {
        am_.trace("holds back a batch, flags ", Hex{flags});
        waiting_.push_back({flags, {records.begin(), records.end()}});
    }
}

Pollable::Outcome Inbox::poll(const Clock::time_point * /*now*/)
{
    bool served = false;
    for (; !waiting_.empty() && may_serve(waiting_.front().flags, waiting_.front().records);
         waiting_.pop_front()) {
        serve(waiting_.front().flags, waiting_.front().records);
        served = true;
    }
    return {served, waiting_.empty() ? Needs::nothing : Needs::every_poll};
}

bool Inbox::may_serve(std::uint8_t flags, Bytes records) noexcept
{
    if (((flags & wire::after_post) != 0 && exposures_ <= completes_) ||
        (!records.empty() && !exposed_.may_be_served_here(am_.worker()))) {
        return false;
    }
    return lock_.lets_run(flags) &&
           (!locks_first(records) || exposed_.control->accumulate_lock.poll_lock(is_queued_));
}

inline MessagePtr Inbox::execute_atomically(Bytes records)
{
    ControlBlock &control = *exposed_.control;
    const auto taken_first = locks_first(records) ? std::unique_lock{control.accumulate_lock, std::adopt_lock}
                                                  : std::unique_lock<AccumulateLock>{};
    StripedLock::Guard stripes{control.stripes};
    MessagePtr ack = am_.begin();
    has_refused_ |= !execute(records, exposed_.memory, taken_first ? nullptr : &stripes, *ack);
    return ack;
}

void Inbox::serve(std::uint8_t flags, Bytes records)
{
    am_.trace("executes a batch of ", records.size(), " bytes, flags ", Hex{flags});
    MessagePtr ack = execute_atomically(records);
    lock_.after_running(flags);
    if ((flags & wire::complete) != 0) {
        ++completes_;
        // A complete gets no ack. But no later batch will come whose ack could cover the unacked ones.
        if (unacked_ != 0) {
            am_.send_ack(am_.begin(), std::exchange(has_refused_, false), std::exchange(unacked_, 0) - 1);
        }
        return;
    }
    if ((flags & wire::unacked) != 0) {
        ++unacked_;
        return;
    }
    // This comes before the ack, since a local origin that has the ack may store its next arrival there
    // itself.
    if ((flags & wire::arrives) != 0) {
        add_alone(exposed_.control->arrivals.front(), 1);
    }
    am_.send_ack(std::move(ack), std::exchange(has_refused_, false), std::exchange(unacked_, 0));
}

} // namespace nbx::osc
