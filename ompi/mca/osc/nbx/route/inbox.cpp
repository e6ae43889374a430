// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/route/inbox.hpp"

#include "ompi/mca/osc/nbx/route/executor.hpp"

namespace nbx::osc {

void Inbox::receive(std::uint8_t flags, Bytes records)
{
    if (waiting_.empty() && may_serve(flags, records)) [[likely]] {
        serve(flags, records);
    } else {
        waiting_.push_back({flags, {records.begin(), records.end()}});
    }
}

bool Inbox::resume()
{
    bool served = false;
    for (; !waiting_.empty() && may_serve(waiting_.front().flags, waiting_.front().records);
         waiting_.pop_front()) {
        serve(waiting_.front().flags, waiting_.front().records);
        served = true;
    }
    return served;
}

bool Inbox::may_serve(std::uint8_t flags, Bytes records) noexcept
{
    if (((flags & wire::after_post) != 0 && exposures_ <= completes_) ||
        (!records.empty() && !home_.may_be_served_here(link_.worker()))) {
        return false;
    }
    if ((flags & wire::lock_type) == 0) {
        return true;
    }
    WindowLock &lock = home_.control->window_lock;
    if (!ticket_) {
        ticket_ = lock.request(static_cast<LockType>((flags & wire::lock_type) - 1));
    }
    return lock.try_acquire(*ticket_);
}

void Inbox::serve(std::uint8_t flags, Bytes records)
{
    MessagePtr reply = link_.begin();
    has_refused_ |= !execute(records, home_.memory, home_.control->accumulate_lock, *reply);
    if ((flags & wire::unlock) != 0 && ticket_) {
        home_.control->window_lock.release(*ticket_);
        ticket_.reset();
    }
    if ((flags & wire::complete) != 0) {
        ++completes_;
        // It needs no answer itself, but it ends the batches that were waiting for a later one's.
        if (unanswered_ != 0) {
            link_.reply(link_.begin(), std::exchange(has_refused_, false), std::exchange(unanswered_, 0) - 1);
        }
        return;
    }
    if ((flags & wire::unanswered) != 0) {
        ++unanswered_;
        return;
    }
    // Before the reply, after which a neighbour may store its next arrival.
    if ((flags & wire::arrives) != 0) {
        add_alone(home_.control->arrivals.front(), 1);
    }
    link_.reply(std::move(reply), std::exchange(has_refused_, false), std::exchange(unanswered_, 0));
}

} // namespace nbx::osc
