// SPDX-License-Identifier: BSD-3-Clause
// The sender's side of each protocol, and the progress of a connection's send queue.
#include "ompi/mca/pml/nbx/proto/connection.hpp"
#include "opal/mca/common/nbx/shm/split_copy.hpp"

namespace nbx::pml {

Connection::Connection(SharedState &shared, Channel &channel) noexcept
    : shared_{shared}, channel_{channel}, send_queue_{shared.worker, channel},
      path_{channel.peer().is_across_tcp() ? Path::tcp : Path::ucx}, can_attach_{channel.peer().is_local()}
{
    if (channel.uses_shm_queue()) {
        path_ = channel.peer().name == shared.worker.id().process ? Path::self : Path::shm_queue;
    }
}

[[gnu::flatten]] void Connection::send(const wire::Envelope &envelope, Operation &send, bool blocks)
{
    assert(shared_.worker.is_locked() && send.is_send && !send.is_finished);
    const Buffer &buffer = send.buffer;
    if (send.is_synchronous || !is_eager(shared_.thresholds, buffer.size)) {
        send_rts(envelope, send, blocks);
        return;
    }
    count(NBX_EAGER_SENDS);
    trace("eager to", "tag ", envelope.tag, ", ", buffer.size, " bytes");
    send_queue_.put(wire::Kind::eager, envelope, {&buffer, 0, buffer.size});
    if (has_unsent()) {
        flush(!blocks && batches_bursts() && burst_.continues(buffer.size, shared_.round));
        if (send_queue_.has_batch()) {
            count(NBX_BATCHED_SENDS);
        }
        // If the send finished while its data was still here, the receiver could wait for our next MPI call.
        if (has_unsent()) {
            mark_busy();
            leaving_.push(send);
            return;
        }
    }
    shared_.finished.add(send);
}

[[gnu::noinline]] void Connection::send_rts(const wire::Envelope &envelope, Operation &send, bool blocks)
{
    count(NBX_OFFERED_SENDS);
    const Buffer &buffer = send.buffer;
    send.number = ++rts_count_;
    PendingSend &pending = pending_sends_[send.number];
    pending.send_id = send_id(send.number);
    pending.connection = this;
    pending.send = &send;
    pending.protocol =
        select_for_send(shared_.thresholds, path_, buffer, blocks && !nbx_ranks_outnumber_cores());
    pending.awaits_answer = pending.protocol != wire::Protocol::ucx;
    pending.on_end = [](UcxRendezvous::Send &ended, ucs_status_t status) noexcept {
        auto &its_send = static_cast<PendingSend &>(ended);
        if (status != UCS_OK) {
            its_send.connection->shared_.worker.fail("sending a long message", status);
        } else {
            its_send.connection->finish_if_done(its_send);
        }
    };

    const wire::Rts rts{envelope, pending.send_id, buffer.size, pending.protocol,
                        reinterpret_cast<std::uintptr_t>(buffer.base)};
    trace("RTS to", "send ", send.number, ", tag ", envelope.tag, ", ", buffer.size, " bytes, ",
          name_of(rts.protocol));
    send_queue_.put(wire::Kind::rts, rts,
                    {&buffer, 0, pending.protocol == wire::Protocol::eager ? buffer.size : 0});
    flush();
    if (pending.protocol == wire::Protocol::ucx) {
        shared_.rendezvous.send(*channel_.endpoint(), pending, buffer);
    } else if (pending.protocol == wire::Protocol::fragments && channel_.peer().is_across_tcp()) {
        send_ahead(pending);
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

void Connection::cancel(const nbx_context_id_t &context, const Operation &send)
{
    const auto found = pending_sends_.find(send.number);
    if (found == pending_sends_.end() || std::exchange(found->second.is_cancelling, true)) {
        return;
    }
    trace("cancel to", "send ", send.number);
    send_queue_.put(wire::Kind::cancel, wire::CancelRequest{found->second.send_id, context});
    flush();
}

void Connection::handle_answer(wire::Kind kind, std::uint64_t number)
{
    const auto found = pending_sends_.find(number);
    if (found == pending_sends_.end()) {
        return;
    }
    PendingSend &pending = found->second;
    trace("answer from", "send ", number, ", ", name_of(kind));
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
    finish_if_done(pending);
}

void Connection::finish_if_done(PendingSend &pending) noexcept
{
    if (pending.is_with_ucx || pending.awaits_answer || pending.is_streaming || pending.is_cancelling) {
        return;
    }
    // UCX may still be reading the last fragments from the program's buffer.
    if (pending.streamed != 0 && is_busy_ && has_unsent()) {
        leaving_.push(*pending.send);
    } else {
        shared_.finished.add(*pending.send);
    }
    pending_sends_.erase(std::uint64_t{pending.send_id.number});
}

unsigned Connection::send_fragments()
{
    // Without a limit, a fast receiver would keep us from handling our own incoming messages.
    constexpr unsigned max_at_once = 8;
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

void Connection::handle_copy_order(const wire::CopyOrder &order)
{
    const auto found = pending_sends_.find(order.send_id.number);
    if (found == pending_sends_.end() || found->second.protocol != wire::Protocol::cross_memory ||
        order.bytes > found->second.send->buffer.size || !channel_.peer().is_local() || is_to_self()) {
        return;
    }
    trace("copy order from", "send ", order.send_id.number);
    if (const auto split = channel_.peer().memory->map(order.split_copy)) {
        const CopySides sides{reinterpret_cast<std::uintptr_t>(found->second.send->buffer.base),
                              order.address, true, channel_.peer().pid};
        reinterpret_cast<SplitCopy *>(split->get())
            ->help(static_cast<std::uint32_t>(order.job), order.bytes, sides);
    }
}

[[gnu::noinline]] void Connection::flush(bool hold_back)
{
    if (!hold_back) {
        send_queue_.flush();
    }
    if (has_unsent()) {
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

unsigned Connection::progress(bool is_progress_thread)
{
    assert(shared_.worker.is_locked() && is_busy_);
    send_queue_.flush();
    unsigned events = 0;
    for (; !leaving_.empty() && send_queue_.is_clear(); ++events) {
        shared_.finished.add(*leaving_.pop());
    }
    // Packing a fragment may call Open MPI's convertor, which the progress thread must not do.
    return events + (is_progress_thread ? 0 : send_fragments());
}

bool Connection::retire_if_idle() noexcept
{
    is_busy_ = has_unsent() || !leaving_.empty() || !streaming_.empty();
    return !is_busy_;
}

} // namespace nbx::pml
