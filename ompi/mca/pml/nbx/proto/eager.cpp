// SPDX-License-Identifier: BSD-3-Clause
// Starting a send, in order and within the credit, and the sender's side of the eager protocols.
#include "ompi/mca/pml/nbx/proto/connection.hpp"

namespace nbx::pml {

[[gnu::flatten]] void Connection::send(const wire::Envelope &envelope, Operation &send, bool blocks)
{
    assert(shared_.worker.is_locked() && send.is_send && !send.is_finished);
    send.context = envelope.context;
    send.own_rank = envelope.source;
    send.blocks = blocks;
    shared_.finished.expect(send);
    const std::size_t size = send.buffer.size;
    if (waiting_.empty() &&
        try_start(send, !blocks && may_batch(size) && burst_.continues(size, shared_.round))) {
        return;
    }
    mark_busy();
    send.is_waiting = true;
    waiting_.push(send);
    if (!blocks) {
        shared_.worker.start_timed_polls(client_id);
    }
}

unsigned Connection::start_waiting_sends()
{
    unsigned started = 0;
    for (; !waiting_.empty(); ++started) {
        Operation &send = *waiting_.pop();
        send.is_waiting = false;
        if (!try_start(send, !waiting_.empty() && may_batch(send.buffer.size))) {
            send.is_waiting = true;
            waiting_.push_front(send);
            break;
        }
    }
    send_queue_.flush();
    return started;
}

bool Connection::try_start(Operation &send, bool hold_back)
{
    const Buffer &buffer = send.buffer;
    if (!is_eager(shared_.thresholds, buffer.size)) {
        if (!may_go_unanswered(shared_.thresholds, path_, send) || !try_send_unanswered(send)) {
            send_rts(send, select_for_send(shared_.thresholds, path_, buffer, is_polled(send),
                                           shared_.rendezvous.takes_device(buffer)));
        }
        return true;
    }
    if (!credit_.is_ample() && !credit_.is_asking()) [[unlikely]] {
        introduce();
        send_queue_.put(wire::Kind::credit_request, own_name());
        flush();
        credit_.note_request();
    }
    if (!credit_.is_ample()) [[unlikely]] {
        return try_start_without_credit(send);
    }
    if (!send.is_synchronous) {
        return try_send_eager(send, hold_back);
    }
    if (!send_queue_.can_take(buffer.size)) {
        return false;
    }
    credit_.spend(buffer.size);
    send_rts(send, wire::Protocol::eager);
    return true;
}

// The send waits for the receiver's answer. If it took the rendezvous just because credit is late, a program
// that relies on buffering would deadlock by chance.
[[gnu::noinline]] bool Connection::try_start_without_credit(Operation &send)
{
    if (!credit_.is_refused()) {
        return false;
    }
    shared_.count(NBX_THROTTLED_SENDS);
    send.lacks_room = true;
    send_rts(send, send.buffer.size == 0 ? wire::Protocol::eager : wire::Protocol::fragments);
    return true;
}

void Connection::handle_grant(std::uint64_t bytes) noexcept
{
    trace("credit from", bytes, " bytes");
    if (bytes == 0) {
        credit_.refuse();
    } else {
        credit_.grant(bytes);
    }
}

bool Connection::try_send_eager(Operation &send, bool hold_back)
{
    const wire::Envelope envelope = envelope_of(send);
    if (!(channel_.uses_shm_queue() ? try_post(envelope, send.buffer)
                                    : try_give_to_ucx(envelope, send.buffer, hold_back))) {
        return false;
    }
    note_eager(envelope, send.buffer.size);
    if (!send_queue_.is_clear()) {
        flush(hold_back);
    }
    if (send_queue_.has_batch()) {
        shared_.count(NBX_BATCHED_SENDS);
    }
    finish_once_left(send);
    return true;
}

// If the send finished while its data was still here, the receiver could wait for our next MPI call.
void Connection::finish_once_left(Operation &send) noexcept
{
    if (send_queue_.is_clear()) {
        shared_.finished.add(send);
    } else {
        leaving_.push(send);
    }
}

bool Connection::try_give_to_ucx(const wire::Envelope &envelope, const Buffer &buffer, bool hold_back)
{
    // Copying a shorter message costs less than it saves, if it can then share a batch.
    constexpr std::size_t min_in_place = 1024;
    const bool is_direct = is_one_block(buffer) && !hold_back;
    if (is_direct && fits_segment(buffer.size) && send_queue_.try_send_now(envelope, bytes_in(buffer))) {
        return true;
    }
    if (is_direct && buffer.size >= min_in_place) {
        if (!fits_segment(buffer.size)) {
            introduce();
        }
        if (!send_queue_.prepare_in_place()) {
            return false;
        }
        send_in_segments(envelope, bytes_in(buffer));
        return true;
    }
    if (!send_queue_.can_take(buffer.size)) {
        return false;
    }
    wire::with_eager_body(envelope, [&](wire::Kind kind, const auto &body) {
        send_queue_.put(kind, body, {&buffer, 0, buffer.size});
    });
    return true;
}

// The receiver copies each segment from UCX's buffer straight into the program's.
void Connection::send_in_segments(const wire::Envelope &envelope, Bytes data)
{
    if (fits_segment(data.size())) {
        wire::with_eager_body(envelope, [&](wire::Kind kind, const auto &body) {
            send_queue_.send_in_place(kind, body, data);
        });
        return;
    }
    const wire::SendId id = send_id(++rts_count_);
    send_queue_.send_in_place(wire::Kind::rts,
                              wire::Rts{envelope, id, data.size(), 0, wire::Protocol::eager_fragments}, {});
    for (std::size_t offset = 0; offset < data.size(); offset += wire::max_segment_data) {
        send_queue_.send_in_place(
            wire::Kind::fragment, id,
            data.subspan(offset, std::min(wire::max_segment_data, data.size() - offset)));
    }
}

} // namespace nbx::pml
