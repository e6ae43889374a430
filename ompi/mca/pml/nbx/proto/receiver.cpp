// SPDX-License-Identifier: BSD-3-Clause
// The receiver's side of each protocol, from the moment at which a receive has matched an RTS.
#include "ompi/mca/pml/nbx/proto/connection.hpp"
#include "opal/mca/common/nbx/shm/split_copy.hpp"

namespace nbx::pml {

void Connection::answer(wire::Kind kind, std::uint64_t number)
{
    assert(shared_.worker.is_locked());
    trace("answer to", "send ", number, ", ", name_of(kind));
    send_queue_.put(kind, send_id(number));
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
    if (rts.protocol == wire::Protocol::eager_fragments) {
        expect_fragments(rts, receive, std::nullopt);
        return;
    }
    const bool asks = asks_for_rendezvous(rts, receive);
    const ProtocolTrials::Turn turn = take_turn(rts, receive);
    const auto trial_start = turn.is_timed ? std::optional{Clock::now()} : std::nullopt;
    const wire::Protocol protocol = select_for_receive(asks ? wire::Protocol::ucx : rts.protocol, path_,
                                                       receive, can_attach_ && !turn.uses_fragments,
                                                       shared_.rendezvous.takes_device(receive.buffer));
    trace("accepting from", "send ", rts.send_id.number, ", ", name_of(protocol));
    // If the copy fails, the data comes in fragments after all.
    if (wire::is_direct_copy(protocol) &&
        (is_to_self() ? copy_from_self(rts, receive) : copy_from_sender(rts, receive))) {
        shared_.count(NBX_COPIED_RECEIVES);
        end_trial(rts, false, trial_start);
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
        shared_.count(NBX_STREAMED_RECEIVES);
        answer(wire::Kind::cts, rts.send_id.number);
        expect_fragments(rts, receive, trial_start);
    }
}

// Fragments need both programs until the end, so only a blocking receive has the choice.
ProtocolTrials::Turn Connection::take_turn(const wire::Rts &rts, const Operation &receive) noexcept
{
    const bool has_choice = rts.offers_fragments != 0 && path_ == Path::shm_queue && can_attach_ &&
                            is_polled(receive) && is_one_block(receive.buffer) &&
                            !receive.outcome.is_truncated;
    return has_choice ? trials_.next_turn(rts.size) : ProtocolTrials::Turn{};
}

void Connection::end_trial(const wire::Rts &rts, bool used_fragments,
                           std::optional<Clock::time_point> start) noexcept
{
    if (start) {
        trials_.note_time(rts.size, used_fragments, Clock::now() - *start);
    }
}

// A sender on this host proposes UCX only if its own buffer is on a device, since it cannot know ours.
bool Connection::asks_for_rendezvous(const wire::Rts &rts, const Operation &receive) const noexcept
{
    return shared_.rendezvous.takes_device(receive.buffer) && channel_.uses_shm_queue() && rts.address != 0 &&
           rts.protocol != wire::Protocol::ucx && !receive.outcome.is_truncated;
}

void Connection::expect_fragments(const wire::Rts &rts, Operation &receive,
                                  std::optional<Clock::time_point> trial_start)
{
    streamed_receives_.try_emplace(rts.send_id.number, StreamedReceive{&receive, rts, trial_start});
    if (const auto ahead = shared_.sent_ahead.extract(rts.send_id)) {
        handle_fragment(rts.send_id.number, ahead.mapped());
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
    StreamedReceive &streamed = found->second;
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
    end_trial(streamed.rts, true, streamed.trial_start);
    shared_.finished.add(*streamed.receive);
    streamed_receives_.erase(found);
    return true;
}

} // namespace nbx::pml
