// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/dispatch.hpp"

#include "ompi/mca/osc/nbx/route/transfer.hpp"
#include "ompi/mca/osc/nbx/stall/lockers.hpp"
#include "ompi/mca/osc/nbx/window/dynamic.hpp"

namespace nbx::osc {
namespace {

void hear_of_failure(const Window &window, const Target &sender)
{
    if (Worker &worker = window.engine().worker(); !worker.failure()) {
        worker.fail(
            {Cause::peer_failed,
             text("communicating with rank ", sender.rank, " on ", sender.link.channel().peer().host_name),
             "it has failed, or has heard of a rank that has"});
    }
}

void dispatch_signal(Window &window, Target &sender, wire::Kind kind, const wire::Signal &signal, Bytes rest)
{
    switch (kind) {
    case wire::Kind::post: ++sender.posts.received; break;
    case wire::Kind::arrive:
        if (signal.first < ControlBlock::most_rounds) {
            window.home().control->arrivals[signal.first].store(static_cast<std::uint32_t>(signal.second),
                                                                std::memory_order_release);
        }
        break;
    case wire::Kind::look_up: answer_lookup(window, sender, signal.first); break;
    case wire::Kind::region:
        sender.regions.learn({signal.first, signal.second}, rest);
        ++sender.lookups.received;
        break;
    case wire::Kind::revoke:
        sender.forget_region(signal.first);
        window.engine().watch(sender);
        sender.link.signal(wire::Kind::revoked);
        break;
    case wire::Kind::revoked: ++sender.revocations.received; break;
    case wire::Kind::who_locks: tell_lockers(window, sender); break;
    case wire::Kind::lockers: learn_lockers(sender, rest); break;
    case wire::Kind::help_copy: help_with_copy(window, sender, rest); break;
    case wire::Kind::failed: hear_of_failure(window, sender); break;
    default: break;
    }
}

} // namespace

void dispatch(Window &window, const wire::Header &header, Bytes body)
{
    if (!window.has_rank(header.sender)) {
        return;
    }
    Target &sender = window.contact(header.sender);
    if (header.kind == wire::Kind::batch) {
        sender.inbox.receive(header.flags, body);
        if (sender.inbox.is_waiting()) {
            window.engine().watch(sender);
        }
    } else if (header.kind == wire::Kind::reply) {
        sender.outbox.receive_reply(header, body);
    } else if (body.size() >= sizeof(wire::Signal)) {
        dispatch_signal(window, sender, header.kind, load<wire::Signal>(body.data()),
                        body.subspan(sizeof(wire::Signal)));
    }
}

} // namespace nbx::osc
