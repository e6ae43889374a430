// SPDX-License-Identifier: BSD-3-Clause
// A link as the sender.
#include "ompi/mca/pml/nbx/link.hpp"
#include "opal/mca/common/nbx/split_copy.hpp"

namespace nbx::pml {

[[gnu::flatten]] void Link::send(const wire::Envelope &envelope, Operation &send, bool blocks)
{
    const Buffer &buffer = send.buffer;
    if (send.is_synchronous || buffer.size > wire::most_data) {
        offer(envelope, send, route_for(buffer, blocks));
        return;
    }
    count(NBX_EAGER_SENDS);
    outbox_.put(wire::Kind::whole, envelope, {&buffer, 0, buffer.size});
    if (outbox_.is_clear()) {
        depot_.finished.add(send);
        return;
    }
    see_off(!blocks && watches_bursts() && burst_.continues(buffer.size, depot_.round));
    if (outbox_.has_batch()) {
        count(NBX_BATCHED_SENDS);
    }
    finish_when_sent(send);
}

// A send that ended while its data was still here would leave the receiver waiting for our next MPI call.
void Link::finish_when_sent(Operation &send)
{
    if (outbox_.is_clear()) {
        depot_.finished.add(send);
    } else {
        watch();
        leaving_.push(send);
    }
}

wire::Route Link::route_for(const Buffer &buffer, bool blocks) const noexcept
{
    if (buffer.size <= wire::most_data) {
        return wire::Route::enclosed;
    }
    if (!is_one_block(buffer)) {
        return wire::Route::fragments;
    }
    if (!channel_.uses_mailbox()) {
        // Over TCP, UCX's rendezvous costs a round trip before the first byte moves.
        constexpr std::size_t longest_streamed = std::size_t{4} << 20;
        const bool is_streamed = channel_.peer().is_across_tcp() && buffer.size <= longest_streamed;
        return is_streamed ? wire::Route::fragments : wire::Route::ucx;
    }
    // Two cores that copy in and out of the mailbox beat the system's one copy, which pins each page, until
    // the data outgrows their caches. But the sender has to be there.
    constexpr std::size_t longest_relayed = std::size_t{256} << 10;
    const bool stays = blocks && !is_to_self() && !nbx_ranks_outnumber_cores();
    return stays && buffer.size <= longest_relayed ? wire::Route::fragments : wire::Route::cross_memory;
}

[[gnu::noinline]] void Link::offer(const wire::Envelope &envelope, Operation &send, wire::Route route)
{
    count(NBX_OFFERED_SENDS);
    const Buffer &buffer = send.buffer;
    send.number = ++offers_made_;
    Offered &offered = offered_[send.number];
    offered.ticket = ticket(send.number);
    offered.link = this;
    offered.send = &send;
    offered.route = route;
    offered.awaits_answer = offered.route != wire::Route::ucx;
    offered.on_end = [](UcxRendezvous::Send &ended, ucs_status_t status) noexcept {
        auto &its = static_cast<Offered &>(ended);
        if (status != UCS_OK) {
            its.link->depot_.worker.fail("sending a long message", status);
        } else {
            its.link->settle(its);
        }
    };

    const wire::Offer offer{envelope, offered.ticket, buffer.size, offered.route,
                            reinterpret_cast<std::uintptr_t>(buffer.base)};
    outbox_.put(wire::Kind::offer, offer,
                {&buffer, 0, offered.route == wire::Route::enclosed ? buffer.size : 0});
    see_off();
    if (offered.route == wire::Route::ucx) {
        depot_.rendezvous.send(*channel_.endpoint(), offered, buffer);
    } else if (offered.route == wire::Route::fragments && channel_.peer().is_across_tcp()) {
        send_ahead(offered);
    }
}

// The first fragments follow the offer at once, and hide the wait for its answer.
void Link::send_ahead(Offered &offered)
{
    const Buffer &buffer = offered.send->buffer;
    for (bool has_room = true; has_room && offered.streamed < buffer.size;) {
        const Data fragment = outbox_.next_fragment(buffer, offered.streamed);
        const std::size_t sent = sent_ahead_ + fragment.size <= wire::most_ahead
                                     ? outbox_.try_stream(offered.ticket, fragment)
                                     : 0;
        offered.streamed += sent;
        sent_ahead_ += sent;
        has_room = sent != 0;
    }
    see_off();
}

void Link::withdraw(const nbx_context_id_t &context, const Operation &send)
{
    const auto found = offered_.find(send.number);
    if (found == offered_.end() || std::exchange(found->second.is_withdrawing, true)) {
        return;
    }
    outbox_.put(wire::Kind::withdraw, wire::Withdrawal{found->second.ticket, context});
    see_off();
}

void Link::hear_answer(wire::Kind kind, std::uint64_t id)
{
    const auto found = offered_.find(id);
    if (found == offered_.end()) {
        return;
    }
    Offered &offered = found->second;
    if (offered.awaits_answer && kind != wire::Kind::too_late) {
        sent_ahead_ -= offered.streamed;
    }
    if (kind == wire::Kind::pull && !offered.is_streaming && offered.streamed < offered.send->buffer.size) {
        watch();
        streaming_.push_back(&offered);
        offered.is_streaming = true;
    }
    if (kind == wire::Kind::withdrawn || kind == wire::Kind::too_late) {
        offered.send->outcome.is_cancelled = kind == wire::Kind::withdrawn;
        offered.is_withdrawing = false;
    }
    offered.awaits_answer = offered.awaits_answer && kind == wire::Kind::too_late;
    settle(offered);
}

void Link::settle(Offered &offered) noexcept
{
    if (offered.is_with_ucx || offered.awaits_answer || offered.is_streaming || offered.is_withdrawing) {
        return;
    }
    // The last fragments may still be here.
    if (offered.streamed != 0 && is_busy_ && has_unsent()) {
        leaving_.push(*offered.send);
    } else {
        depot_.finished.add(*offered.send);
    }
    offered_.erase(std::uint64_t{offered.ticket.id});
}

unsigned Link::stream()
{
    // A receiver that keeps up must not keep us from our own mail.
    constexpr unsigned most_at_once = 8;
    unsigned fragments = 0;
    for (; fragments < most_at_once && !streaming_.empty(); ++fragments) {
        Offered &offered = *streaming_.front();
        const Buffer &buffer = offered.send->buffer;
        const std::size_t sent =
            outbox_.try_stream(offered.ticket, outbox_.next_fragment(buffer, offered.streamed));
        if (sent == 0) {
            break;
        }
        offered.streamed += sent;
        if (offered.streamed == buffer.size) {
            streaming_.pop_front();
            offered.is_streaming = false;
            settle(offered);
        }
    }
    return fragments;
}

void Link::help_with_copy(const wire::CopyOrder &order)
{
    const auto found = offered_.find(order.ticket.id);
    if (found == offered_.end() || found->second.route != wire::Route::cross_memory ||
        order.bytes > found->second.send->buffer.size || !channel_.peer().is_neighbour() || is_to_self()) {
        return;
    }
    if (const auto split = channel_.peer().memory->map(order.split_copy)) {
        const CopySides sides{reinterpret_cast<std::uintptr_t>(found->second.send->buffer.base),
                              order.address, true, channel_.peer().pid};
        reinterpret_cast<SplitCopy *>(split->get())
            ->help(static_cast<std::uint32_t>(order.job), order.bytes, sides);
    }
}

} // namespace nbx::pml
