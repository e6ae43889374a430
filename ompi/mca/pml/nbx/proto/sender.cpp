// SPDX-License-Identifier: BSD-3-Clause
// The sender's side of the protocols that start with an RTS.
#include "ompi/mca/pml/nbx/proto/connection.hpp"
#include "opal/mca/common/nbx/shm/split_copy.hpp"

namespace nbx::pml {

[[gnu::noinline]] bool Connection::try_send_unanswered(Operation &send)
{
    const Bytes data = bytes_in(send.buffer);
    const bool has_room =
        shared_.first_credit != 0 && !credit_.is_refused() && allowance_.covers(data.size());
    if (!has_room || (!send.blocks && !nbx_pml_may_reopen_requests())) {
        return false;
    }
    introduce();
    if (!send_queue_.prepare_in_place()) {
        return false;
    }
    shared_.count(NBX_OFFERED_SENDS);
    allowance_.spend(data.size());
    send.number = ++rts_count_;
    send.is_unanswered = true;
    const wire::Rts rts{
        envelope_of(send), send_id(send.number),    data.size(), 0, wire::Protocol::unanswered,
        wire::Offer::none, allowance_.take_refund()};
    trace_rts(rts);
    for (std::size_t offset = 0, size = 0; offset < data.size(); offset += size) {
        size = send_queue_.next_fragment(send.buffer, offset).size;
        if (offset == 0) {
            send_queue_.send_in_place(wire::Kind::rts, rts, data.first(size));
        } else {
            send_queue_.send_in_place(wire::Kind::fragment, rts.send_id, data.subspan(offset, size));
        }
    }
    flush();
    finish_once_left(send);
    return true;
}

Connection::PendingSend &Connection::add_pending(Operation &send, wire::Protocol protocol)
{
    PendingSend &pending = pending_sends_[send.number];
    pending.send_id = send_id(send.number);
    pending.connection = this;
    pending.send = &send;
    pending.protocol = protocol;
    return pending;
}

void Connection::trace_rts(const wire::Rts &rts) const noexcept
{
    trace("RTS to", "send ", rts.send_id.number, ", tag ", rts.envelope.tag, ", ", rts.size, " bytes, ",
          name_of(rts.protocol));
}

[[gnu::noinline]] void Connection::send_rts(Operation &send, wire::Protocol protocol)
{
    shared_.count(NBX_OFFERED_SENDS);
    introduce();
    const Buffer &buffer = send.buffer;
    send.number = ++rts_count_;
    PendingSend &pending = add_pending(send, protocol);
    pending.awaits_answer = protocol != wire::Protocol::ucx;

    const std::uint64_t address = protocol == wire::Protocol::mapped
                                      ? position_in_heap(buffer).value_or(0)
                                      : reinterpret_cast<std::uintptr_t>(buffer.base);
    const wire::Rts rts{envelope_of(send),
                        pending.send_id,
                        buffer.size,
                        is_one_block(buffer) ? address : 0,
                        protocol,
                        select_offer(shared_.thresholds, protocol, send),
                        allowance_.take_refund()};
    trace_rts(rts);
    const bool sends_ahead = protocol == wire::Protocol::fragments && path_ == Path::tcp && !send.lacks_room;
    if (!sends_ahead || !try_send_with_first_fragment(rts, pending)) {
        send_queue_.put(wire::Kind::rts, rts,
                        {&buffer, 0, protocol == wire::Protocol::eager ? buffer.size : 0});
    }
    flush();
    if (protocol == wire::Protocol::ucx) {
        start_rendezvous(pending);
    } else if (sends_ahead) {
        send_ahead(pending);
    }
}

// Saves a system call on each side.
bool Connection::try_send_with_first_fragment(const wire::Rts &rts, PendingSend &pending)
{
    const Buffer &buffer = pending.send->buffer;
    const std::size_t size = send_queue_.next_fragment(buffer, 0).size;
    if (!is_one_block(buffer) || bytes_ahead_ + size > wire::max_sent_ahead ||
        !send_queue_.prepare_in_place()) {
        return false;
    }
    send_queue_.send_in_place(wire::Kind::rts, rts, bytes_in(buffer).first(size));
    pending.streamed = size;
    bytes_ahead_ += size;
    return true;
}

void Connection::start_rendezvous(PendingSend &pending)
{
    pending.on_end = [](UcxRendezvous::Send &ended, ucs_status_t status) noexcept {
        auto &its_send = static_cast<PendingSend &>(ended);
        if (status != UCS_OK) {
            its_send.connection->shared_.worker.fail("sending a long message", status);
        } else {
            its_send.connection->finish_if_done(its_send);
        }
    };
    shared_.depend_on_ucx();
    if (const auto endpoint = channel_.endpoint()) {
        shared_.rendezvous.send(*endpoint, pending, pending.send->buffer);
    } else {
        pending.is_with_ucx = true; // so it never finishes
        shared_.worker.fail(endpoint.reason());
    }
}

// Sends the first fragments right after the RTS, so that the network is busy while the CTS is on its way.
void Connection::send_ahead(PendingSend &pending)
{
    const Buffer &buffer = pending.send->buffer;
    for (bool has_room = true; has_room && pending.streamed < buffer.size;) {
        const BufferPart fragment = send_queue_.next_fragment(buffer, pending.streamed);
        const std::size_t sent = bytes_ahead_ + fragment.size <= wire::max_sent_ahead
                                     ? send_queue_.try_stream(pending.send_id, fragment)
                                     : 0;
        pending.streamed += sent;
        bytes_ahead_ += sent;
        has_room = sent != 0;
    }
    flush();
}

void Connection::cancel(Operation &send)
{
    if (send.is_waiting) {
        waiting_.remove(send);
        send.is_waiting = false;
        send.outcome.is_cancelled = true;
        shared_.finished.add(send);
    } else if (send.is_unanswered) {
        leaving_.remove(send);
        recall(send);
    } else if (const auto found = pending_sends_.find(send.number); found != pending_sends_.end()) {
        ask_to_cancel(found->second);
    }
}

void Connection::recall(Operation &send)
{
    assert(send.is_unanswered);
    send.is_unanswered = send.is_finished = false;
    PendingSend &pending = add_pending(send, wire::Protocol::unanswered);
    pending.streamed = send.buffer.size;
    ask_to_cancel(pending);
}

void Connection::ask_to_cancel(PendingSend &pending)
{
    if (std::exchange(pending.has_asked_to_cancel, true)) {
        return;
    }
    trace("cancel to", "send ", pending.send_id.number);
    pending.is_cancelling = true;
    make_urgent(pending);
    send_queue_.put(wire::Kind::cancel, wire::CancelRequest{pending.send_id, pending.send->context});
    flush();
}

void Connection::make_urgent(PendingSend &pending)
{
    urgent_sends_ += std::exchange(pending.is_urgent, true) ? 0 : 1;
    mark_busy();
}

void Connection::handle_answer(wire::Kind kind, std::uint64_t number)
{
    const auto found = pending_sends_.find(number);
    if (found == pending_sends_.end()) {
        return;
    }
    PendingSend &pending = found->second;
    trace("answer from", "send ", number, ", ", name_of(kind));
    if (kind == wire::Kind::cts_ucx && pending.awaits_answer && channel_.uses_shm_queue() &&
        is_one_block(pending.send->buffer)) {
        start_rendezvous(pending);
    }
    // After cancel_nack, the FIN or CTS of the receive that matched is still to come, or has come already.
    if (pending.awaits_answer && kind != wire::Kind::cancel_nack) {
        assert(bytes_ahead_ >= pending.streamed);
        bytes_ahead_ -= pending.streamed;
        pending.awaits_answer = false;
    }
    if (kind == wire::Kind::cts && !pending.is_streaming && pending.streamed < pending.send->buffer.size) {
        mark_busy();
        streaming_.push_back(&pending);
        pending.is_streaming = true;
    }
    if (kind == wire::Kind::cancel_ack || kind == wire::Kind::cancel_nack) {
        pending.send->outcome.is_cancelled = kind == wire::Kind::cancel_ack;
        pending.is_cancelling = false;
    }
    if (kind == wire::Kind::cancel_ack && pending.protocol == wire::Protocol::unanswered) {
        allowance_.regain(pending.send->buffer.size);
    }
    finish_if_done(pending);
}

void Connection::finish_if_done(PendingSend &pending) noexcept
{
    if (pending.is_with_ucx || pending.awaits_answer || pending.is_streaming || pending.is_cancelling) {
        return;
    }
    // UCX may still be reading the last fragments from the program's buffer.
    if (pending.streamed != 0 && is_busy_ && !send_queue_.is_clear()) {
        leaving_.push(*pending.send);
    } else {
        shared_.finished.add(*pending.send);
    }
    urgent_sends_ -= pending.is_urgent ? 1 : 0;
    pending_sends_.erase(std::uint64_t{pending.send_id.number});
}

unsigned Connection::send_fragments()
{
    // Without a limit, a fast receiver would keep us from handling our own incoming messages.
    constexpr unsigned max_at_once = wire::max_tentative_size / wire::max_record_data;
    unsigned fragments = 0;
    for (; fragments < max_at_once && !streaming_.empty(); ++fragments) {
        PendingSend &pending = *streaming_.front();
        const Buffer &buffer = pending.send->buffer;
        const std::size_t sent =
            send_queue_.try_stream(pending.send_id, send_queue_.next_fragment(buffer, pending.streamed));
        if (sent == 0) {
            break;
        }
        pending.streamed += sent;
        assert(pending.is_streaming && pending.streamed <= buffer.size);
        if (pending.streamed == buffer.size) {
            streaming_.pop_front();
            pending.is_streaming = false;
            finish_if_done(pending);
        }
    }
    return fragments;
}

// If we leave the token, the receiver copies the data. That is faster if we have other copies to do, such as
// for the other receivers of a scatter.
void Connection::handle_tentative_cts(const wire::TentativeCts &cts)
{
    const auto found = pending_sends_.find(cts.send_id.number);
    if (found == pending_sends_.end() || path_ != Path::shm_queue) {
        return;
    }
    make_urgent(found->second);
    if (has_unsent() || shared_.round_of_last_token == shared_.round) {
        return;
    }
    if (const auto token = channel_.peer().memory->map(cts.token);
        token && reinterpret_cast<CtsToken *>(token->get())->take(cts.number)) {
        shared_.round_of_last_token = shared_.round;
        handle_answer(wire::Kind::cts, cts.send_id.number);
    }
}

void Connection::handle_copy_order(const wire::CopyOrder &order)
{
    const auto found = pending_sends_.find(order.send_id.number);
    if (found == pending_sends_.end() || !wire::is_direct_copy(found->second.protocol) ||
        order.bytes > found->second.send->buffer.size || !channel_.peer().is_local() || is_to_self()) {
        return;
    }
    trace("copy order from", "send ", order.send_id.number);
    const auto sides =
        sides_of_copy(found->second.protocol, found->second.send->buffer, order.address, order.bytes, true);
    if (const auto split = channel_.peer().memory->map(order.split_copy); split && sides) {
        reinterpret_cast<SplitCopy *>(split->get())
            ->help(static_cast<std::uint32_t>(order.job), order.bytes, *sides, copies_front());
    }
}

} // namespace nbx::pml
