// SPDX-License-Identifier: BSD-3-Clause
// A link as the receiver of an offer that has been matched.
#include "ompi/mca/pml/nbx/link.hpp"
#include "opal/mca/common/nbx/split_copy.hpp"

namespace nbx::pml {

void Link::answer(wire::Kind kind, std::uint64_t id)
{
    outbox_.put(kind, ticket(id));
    see_off();
}

void Link::accept(const wire::Offer &offer, Operation &receive)
{
    if (offer.route == wire::Route::cross_memory && copy_from_sender(offer, receive)) {
        count(NBX_COPIED_RECEIVES);
        answer(wire::Kind::done, offer.ticket.id);
        depot_.finished.add(receive);
    } else if (offer.route == wire::Route::ucx && is_one_block(receive.buffer) &&
               !receive.outcome.is_truncated) {
        count(NBX_UCX_RECEIVES);
        depot_.rendezvous.receive(offer.ticket, receive);
    } else {
        count(NBX_STREAMED_RECEIVES);
        pulled_.try_emplace(offer.ticket.id, Pulled{&receive, offer});
        answer(wire::Kind::pull, offer.ticket.id);
        if (const auto ahead = depot_.sent_ahead.extract(offer.ticket)) {
            take_fragment(offer.ticket.id, ahead.mapped());
        }
    }
}

// The data is taken from our own record of the send, so no address from a message is ever followed here.
bool Link::copy_from_self(const wire::Offer &offer, const Operation &receive) const noexcept
{
    const auto found = offered_.find(offer.ticket.id);
    if (found == offered_.end() || found->second.route != offer.route) {
        return false;
    }
    const Buffer &sent = found->second.send->buffer;
    unpack(receive.buffer, 0, std::as_bytes(std::span{sent.base, sent.size}));
    return true;
}

// One core cannot copy as fast as the memory allows, and a sender that waits has a core to spare.
bool Link::copy_from_sender(const wire::Offer &offer, const Operation &receive)
{
    if (is_to_self()) {
        return copy_from_self(offer, receive);
    }
    if (!is_one_block(receive.buffer) || refuses_cross_memory_ || !channel_.peer().is_neighbour()) {
        return false;
    }
    const std::uint64_t bytes = receive.outcome.bytes;
    const CopySides sides{reinterpret_cast<std::uintptr_t>(receive.buffer.base), offer.address, false,
                          channel_.peer().pid};
    auto &split = *reinterpret_cast<SplitCopy *>(depot_.split_copy.data());
    const std::uint32_t job = split.begin(bytes);
    if (bytes > wire::most_data && channel_.is_keeping_up() && !nbx_ranks_outnumber_cores()) {
        outbox_.put(wire::Kind::help, wire::CopyOrder{ticket(offer.ticket.id), depot_.split_copy.address(),
                                                      sides.ours, bytes, job});
        see_off();
    }
    refuses_cross_memory_ = !split.lead(job, bytes, sides);
    return !refuses_cross_memory_;
}

// The sender streams the whole message, and unpacking drops what does not fit.
bool Link::take_fragment(std::uint64_t id, Bytes data)
{
    const auto found = pulled_.find(id);
    if (found == pulled_.end()) {
        return false;
    }
    Pulled &pulled = found->second;
    unpack(pulled.receive->buffer, pulled.received, data);
    pulled.received += data.size();
    if (pulled.received < pulled.offer.size) {
        return true;
    }
    // Not earlier: the sender would take the end of its rendezvous for the end of its send.
    if (pulled.offer.route == wire::Route::ucx) {
        depot_.rendezvous.decline(pulled.offer.ticket);
    }
    depot_.finished.add(*pulled.receive);
    pulled_.erase(found);
    return true;
}

} // namespace nbx::pml
