// SPDX-License-Identifier: BSD-3-Clause
// The receiver's side of each protocol, from the moment at which a receive has matched an RTS.
#include "ompi/mca/pml/nbx/proto/connection.hpp"
#include "opal/mca/common/nbx/shm/split_copy.hpp"

namespace nbx::pml {

void Connection::answer(wire::Kind kind, std::uint64_t number)
{
    assert(shared_.worker.is_locked());
    trace("answer to", "send ", number, ", ", name_of(kind));
    send_queue_.put(kind, wire::Answer{send_id(number), allowance_.take_refund()});
    flush();
}

void Connection::grant(std::uint64_t bytes)
{
    trace("credit to", bytes, " bytes");
    send_queue_.put(wire::Kind::credit, wire::Grant{own_name(), bytes});
    flush();
}

void Connection::accept(const wire::Rts &rts, Operation &receive)
{
    assert(shared_.worker.is_locked() && rts.protocol != wire::Protocol::eager);
    Incoming incoming{&receive, rts};
    if (rts.protocol == wire::Protocol::eager_fragments) {
        expect_fragments(incoming);
    } else if (rts.protocol == wire::Protocol::unanswered) {
        allowance_.note_match(rts.size);
        expect_fragments(incoming);
    } else if (!take_turn(incoming)) {
        fetch(incoming);
    } else if (incoming.rts.offer == wire::Offer::firm) {
        ask_for_fragments(incoming);
    } else {
        send_tentative_cts(incoming);
    }
}

// Gets the data by the protocol that the sender has proposed, if the receive allows it, or else in fragments.
void Connection::fetch(const Incoming &incoming)
{
    const wire::Rts &rts = incoming.rts;
    Operation &receive = *incoming.receive;
    const bool asks = asks_for_rendezvous(rts, receive);
    const wire::Protocol protocol =
        select_for_receive(asks ? wire::Protocol::ucx : rts.protocol, path_, receive, can_attach_,
                           shared_.rendezvous.takes_device(receive.buffer));
    trace("accepting from", "send ", rts.send_id.number, ", ", name_of(protocol));
    // If the copy fails, the data comes in fragments after all.
    if (wire::is_direct_copy(protocol) &&
        (is_to_self() ? copy_from_self(rts, receive) : copy_from_sender(rts, receive))) {
        shared_.count(NBX_COPIED_RECEIVES);
        end_trial(incoming, false);
        answer(wire::Kind::fin, rts.send_id.number);
        shared_.finished.add(receive);
    } else if (protocol == wire::Protocol::ucx) {
        shared_.count(NBX_UCX_RECEIVES);
        shared_.depend_on_ucx();
        shared_.rendezvous.receive(rts.send_id, receive);
        if (asks) {
            answer(wire::Kind::cts_ucx, rts.send_id.number);
        }
    } else {
        ask_for_fragments(incoming);
    }
}

// Returns whether to ask for fragments, although a cross-memory copy would do.
bool Connection::take_turn(Incoming &incoming) noexcept
{
    const bool can_choose = path_ == Path::shm_queue && can_attach_;
    incoming.rts.offer = can_choose ? offer_for_receive(incoming.rts, *incoming.receive) : wire::Offer::none;
    if (incoming.rts.offer == wire::Offer::none) {
        return false;
    }
    const auto [uses_fragments, is_timed] = trials_for(incoming.rts).next_turn(incoming.rts.size);
    // The progress thread may be asleep again before a tentative CTS is overdue.
    if (uses_fragments && incoming.rts.offer != wire::Offer::firm &&
        (shared_.is_token_in_use || shared_.worker.is_held_by_progress_thread())) {
        return false;
    }
    if (is_timed) {
        incoming.trial_start = Clock::now();
    }
    return uses_fragments;
}

void Connection::end_trial(const Incoming &incoming, bool used_fragments) noexcept
{
    if (incoming.trial_start) {
        trials_for(incoming.rts)
            .note_time(incoming.rts.size, used_fragments, Clock::now() - *incoming.trial_start);
    }
}

void Connection::send_tentative_cts(Incoming incoming)
{
    // A sender that polls answers within about a microsecond, even from another socket.
    constexpr std::chrono::microseconds patience{3};
    const std::uint64_t number = incoming.rts.send_id.number;
    trace("tentative CTS to", "send ", number);
    const std::uint64_t token_number = token().offer();
    shared_.is_token_in_use = incoming.holds_token = true;
    send_queue_.put(wire::Kind::tentative_cts,
                    wire::TentativeCts{send_id(number), shared_.cts_token.address(), token_number});
    flush();
    mark_busy();
    open_cts_ = OpenCts{number, token_number, Clock::now() + patience};
    expect_fragments(incoming);
}

// A sender that has not taken the token in time is outside MPI, or busy. So this takes it back, copies the
// data, and returns true.
bool Connection::withdraw_overdue_cts()
{
    if (!open_cts_ || Clock::now() < open_cts_->deadline) {
        return false;
    }
    const OpenCts cts = *open_cts_;
    open_cts_.reset();
    if (!token().take(cts.token_number)) {
        return false;
    }
    const auto withdrawn = streamed_receives_.extract(cts.send_number);
    assert(withdrawn); // its first fragment would have closed the CTS
    const Incoming &incoming = withdrawn.mapped();
    shared_.is_token_in_use = false;
    trials_for(incoming.rts).note_absent_sender(incoming.rts.size);
    fetch({incoming.receive, incoming.rts});
    return true;
}

// A sender on this host proposes UCX only if its own buffer is on a device, since it cannot know ours.
bool Connection::asks_for_rendezvous(const wire::Rts &rts, const Operation &receive) const noexcept
{
    return shared_.rendezvous.takes_device(receive.buffer) && channel_.uses_shm_queue() && rts.address != 0 &&
           rts.protocol != wire::Protocol::ucx && !receive.outcome.is_truncated;
}

void Connection::ask_for_fragments(const Incoming &incoming)
{
    answer(wire::Kind::cts, incoming.rts.send_id.number);
    expect_fragments(incoming);
}

void Connection::expect_fragments(const Incoming &incoming)
{
    const wire::SendId &id = incoming.rts.send_id;
    streamed_receives_.try_emplace(id.number, incoming);
    if (const auto ahead = shared_.sent_ahead.extract(id)) {
        handle_fragment(id.number, ahead.mapped());
    }
}

// Takes the address from our own PendingSend and not from the RTS, so a damaged RTS cannot make us read
// memory outside the send's buffer.
bool Connection::copy_from_self(const wire::Rts &rts, const Operation &receive) const noexcept
{
    const auto found = pending_sends_.find(rts.send_id.number);
    if (found == pending_sends_.end() || found->second.protocol != rts.protocol) {
        return false;
    }
    const Buffer &sent = found->second.send->buffer;
    unpack(receive.buffer, 0, bytes_in(sent));
    return true;
}

// One core cannot copy as fast as the memory allows. So we ask a sender that seems to be polling to copy a
// part, and copy whatever it does not. If we are sending to it too, it has a copy of its own to do.
bool Connection::copy_from_sender(const wire::Rts &rts, const Operation &receive)
{
    assert(is_one_block(receive.buffer));
    constexpr std::size_t max_unshared_copy = std::size_t{32} << 10;
    const std::uint64_t bytes = receive.outcome.bytes;
    const auto sides = sides_of_copy(rts.protocol, receive.buffer, rts.address, bytes, false);
    if (!sides) {
        return false;
    }
    const auto own_address = rts.protocol == wire::Protocol::mapped ? position_in_heap(receive.buffer)
                                                                    : std::optional{sides->ours};
    const bool is_split = own_address && bytes > max_unshared_copy && pending_sends_.empty() &&
                          channel_.is_keeping_up() && !nbx_ranks_outnumber_cores();
    const bool is_copied =
        is_split ? lead_split_copy(rts, *sides, *own_address, bytes) : sides->copy(0, bytes);
    can_attach_ = can_attach_ && is_copied;
    return is_copied;
}

bool Connection::lead_split_copy(const wire::Rts &rts, const CopySides &sides, std::uint64_t own_address,
                                 std::uint64_t bytes)
{
    auto &split = *reinterpret_cast<SplitCopy *>(shared_.split_copy.data());
    const std::uint32_t job = split.begin(bytes);
    send_queue_.put(
        wire::Kind::copy_order,
        wire::CopyOrder{send_id(rts.send_id.number), shared_.split_copy.address(), own_address, bytes, job});
    flush();
    return split.lead(job, bytes, sides, !copies_front());
}

std::optional<CopySides> Connection::sides_of_copy(wire::Protocol protocol, const Buffer &ours,
                                                   std::uint64_t theirs, std::uint64_t bytes, bool outwards)
{
    const auto here = reinterpret_cast<std::uintptr_t>(ours.base);
    if (protocol != wire::Protocol::mapped) {
        return CopySides{here, theirs, outwards, channel_.peer().pid};
    }
    const std::byte *there = mapped_buffers_.map(*channel_.peer().memory, theirs, bytes);
    return there != nullptr
               ? std::optional{CopySides{here, reinterpret_cast<std::uintptr_t>(there), outwards, 0}}
               : std::nullopt;
}

// The sender sends the whole message even to a receive that is too short, and unpack drops the excess.
bool Connection::handle_fragment(std::uint64_t number, Bytes data)
{
    const auto found = streamed_receives_.find(number);
    if (found == streamed_receives_.end()) {
        return false;
    }
    if (open_cts_ && open_cts_->send_number == number) {
        open_cts_.reset();
    }
    Incoming &streamed = found->second;
    unpack(streamed.receive->buffer, streamed.received, data);
    streamed.received += data.size();
    if (streamed.received < streamed.rts.size) {
        return true;
    }
    // A sender that proposed UCX's rendezvous gets no FIN, and waits for that rendezvous to end. We decline
    // it only after the last fragment: a sender that saw it end before our CTS had come would finish without
    // sending the data.
    if (streamed.rts.protocol == wire::Protocol::ucx) {
        shared_.depend_on_ucx();
        shared_.rendezvous.decline(streamed.rts.send_id);
    }
    if (streamed.rts.is_offered()) {
        shared_.count(NBX_STREAMED_RECEIVES);
    }
    shared_.is_token_in_use &= !streamed.holds_token;
    end_trial(streamed, true);
    shared_.finished.add(*streamed.receive);
    streamed_receives_.erase(found);
    return true;
}

} // namespace nbx::pml
