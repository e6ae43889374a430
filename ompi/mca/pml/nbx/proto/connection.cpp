// SPDX-License-Identifier: BSD-3-Clause
// What a connection does for all protocols: its progress, and waking the other side.
#include "ompi/mca/pml/nbx/proto/connection.hpp"

namespace nbx::pml {

Connection::Connection(SharedState &shared, Channel &channel) noexcept
    : shared_{shared}, channel_{channel},
      send_queue_{shared.worker, channel}, path_{channel.peer().is_across_tcp() ? Path::tcp : Path::ucx},
      can_attach_{channel.peer().is_local()}, credit_{shared.first_credit}
{
    if (channel.uses_shm_queue()) {
        path_ = channel.peer().name == shared.worker.id().process ? Path::self : Path::shm_queue;
    }
}

void Connection::introduce()
{
    if (std::exchange(is_introduced_, true)) {
        return;
    }
    const Buffer address = buffer_of(shared_.own_address);
    for (std::size_t offset = 0; offset < address.size; offset += wire::max_record_data) {
        send_queue_.put(wire::Kind::address, wire::AddressPart{own_name(), address.size},
                        {&address, offset, std::min(wire::max_record_data, address.size - offset)});
    }
}

// A probe is repeated, so one that would pile up behind others is left out.
void Connection::send_stall_probe(std::span<const wire::Waiter> waiters)
{
    if (send_queue_.is_clear()) {
        const Buffer buffer = buffer_of(std::as_bytes(waiters));
        send_queue_.put(wire::Kind::stall_probe, std::uint64_t{waiters.size()}, {&buffer, 0, buffer.size});
        flush();
    }
}

[[gnu::noinline]] void Connection::flush(bool hold_back)
{
    if (!hold_back) {
        send_queue_.flush();
    }
    if (!send_queue_.is_clear()) {
        mark_busy();
        shared_.worker.start_timed_polls(client_id);
    }
}

[[gnu::noinline]] void Connection::mark_busy()
{
    if (!is_busy_) {
        shared_.busy.push_back(this);
        is_busy_ = true;
    }
}

unsigned Connection::progress()
{
    assert(shared_.worker.is_locked() && is_busy_);
    send_queue_.flush();
    unsigned events = 0;
    for (; !leaving_.empty() && send_queue_.is_clear(); ++events) {
        shared_.finished.add(*leaving_.pop());
    }
    if (shared_.may_touch_buffers()) {
        events += start_waiting_sends();
        events += send_fragments();
    }
    if (has_urgent_fragments()) {
        shared_.worker.start_timed_polls(client_id);
    }
    events += withdraw_overdue_cts() ? 1 : 0;
    wake_if_stuck(events != 0);
    return events;
}

// The receiver's program may be outside MPI. Its progress thread can then empty the queue, grant credit,
// answer a cancel request or withdraw a tentative CTS.
void Connection::wake_if_stuck(bool has_moved)
{
    constexpr std::chrono::milliseconds min_delay{2};
    constexpr std::chrono::milliseconds max_delay{512};
    const bool holds_send = !waiting_.empty() || !leaving_.empty();
    if (has_moved || is_to_self() || !(holds_send || urgent_sends_ != 0 || awaits_last_grant())) {
        wakeup_delay_ = {};
        return;
    }
    const auto now = Clock::now();
    const bool was_stuck = wakeup_delay_ != Clock::duration{};
    if (was_stuck && now < next_wakeup_) {
        return;
    }
    if (was_stuck) {
        channel_.wake(now, min_delay, wakeup_delay_);
    }
    // Wake-ups across hosts can take a connection of their own, which a peer that is merely slow is not
    // worth.
    const auto first_delay = channel_.peer().is_local() || urgent_sends_ != 0 ? min_delay : max_delay;
    wakeup_delay_ = std::clamp<Clock::duration>(2 * wakeup_delay_, first_delay, max_delay);
    next_wakeup_ = now + wakeup_delay_;
}

void Connection::prepare_to_end()
{
    is_ending_ = shared_.first_credit != 0; // with a limit of 0, no grant ever comes
    mark_busy();
}

bool Connection::retire_if_idle() noexcept
{
    is_busy_ = has_unsent() || !leaving_.empty() || !streaming_.empty() || urgent_sends_ != 0 || open_cts_;
    return !is_busy_;
}

void Connection::for_each_unfinished(const std::function<void(const Operation &)> &visit) const
{
    for (const auto &[number, pending] : pending_sends_) {
        visit(*pending.send);
    }
    leaving_.for_each(visit);
    waiting_.for_each(visit);
    for (const auto &[number, streamed] : streamed_receives_) {
        visit(*streamed.receive);
    }
}

} // namespace nbx::pml
