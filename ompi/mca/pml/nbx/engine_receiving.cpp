// SPDX-License-Identifier: BSD-3-Clause
// An engine as it takes in records.
#include "ompi/mca/pml/nbx/engine.hpp"

namespace nbx::pml {
namespace {

bool is_consistent(const wire::Offer &offer, Bytes data) noexcept
{
    return offer.wants_answer() &&
           (offer.route == wire::Route::enclosed ? offer.size == data.size() : offer.size != 0);
}

template <Plain Body>
std::optional<Body> body_of(Unpacker &record) noexcept
{
    const Bytes bytes = record.take(sizeof(Body));
    return record.ok() ? std::optional{load<Body>(bytes.data())} : std::nullopt;
}

// Nothing unless the two parts make exactly one record of that kind.
template <Plain Start>
std::optional<Start> start_of(wire::Kind kind, Bytes head, Bytes tail) noexcept
{
    if (head.size() != sizeof(Start)) {
        return std::nullopt;
    }
    const auto start = load<Start>(head.data());
    const bool fits =
        start.head.kind == kind && sizeof start.head + start.head.size == head.size() + tail.size();
    return fits ? std::optional{start} : std::nullopt;
}

void note_match(const wire::Envelope &envelope, std::size_t size, Operation &receive) noexcept
{
    const std::size_t room = receive.buffer.size;
    receive.outcome = {envelope.source, envelope.tag, std::min(size, room), size > room, false};
}

ArrivalPtr take_from(std::vector<ArrivalPtr> &arrivals, const wire::Ticket &ticket)
{
    const auto found = std::find_if(arrivals.begin(), arrivals.end(),
                                    [&](const ArrivalPtr &one) { return one->offer.ticket == ticket; });
    if (found == arrivals.end()) {
        return nullptr;
    }
    ArrivalPtr taken = std::move(*found);
    arrivals.erase(found);
    return taken;
}

} // namespace

// Matching touches the program's buffers through Open MPI's convertors, and may ask PMIx for an address.
// Neither is for the helper thread.
void Engine::receive(Bytes message)
{
    if (must_park()) [[unlikely]] {
        parked_.emplace_back(message.begin(), message.end());
    } else {
        handle(message);
    }
}

[[gnu::flatten]] bool Engine::try_receive(Bytes head, Bytes tail)
{
    if (must_park()) [[unlikely]] {
        return false;
    }
    if (const auto whole = start_of<wire::WholeStart>(wire::Kind::whole, head, tail)) [[likely]] {
        arrive_whole(whole->envelope, tail);
        return true;
    }
    const auto fragment = start_of<wire::FragmentStart>(wire::Kind::fragment, head, tail);
    if (fragment) {
        take_fragment(fragment->ticket, tail);
    }
    return fragment.has_value();
}

unsigned Engine::handle_parked()
{
    const std::vector<Blob> messages = std::exchange(parked_, {});
    for (const Blob &message : messages) {
        handle(message);
    }
    return static_cast<unsigned>(messages.size());
}

[[gnu::flatten]] void Engine::handle(Bytes message)
{
    wire::for_each_record(message, [this](wire::Kind kind, Unpacker record) {
        if (kind != wire::Kind::whole) {
            handle_record(kind, record);
        } else if (const auto envelope = body_of<wire::Envelope>(record)) {
            arrive_whole(*envelope, record.rest());
        }
    });
}

[[gnu::noinline]] void Engine::handle_record(wire::Kind kind, Unpacker record)
{
    if (kind == wire::Kind::offer) {
        if (const auto offer = body_of<wire::Offer>(record); offer && is_consistent(*offer, record.rest())) {
            arrive(*offer, record.rest());
        }
    } else if (kind == wire::Kind::fragment) {
        if (const auto ticket = body_of<wire::Ticket>(record)) {
            take_fragment(*ticket, record.rest());
        }
    } else if (kind == wire::Kind::withdraw) {
        if (const auto withdrawal = body_of<wire::Withdrawal>(record)) {
            answer_withdrawal(*withdrawal);
        }
    } else {
        handle_for_link(kind, record);
    }
}

[[gnu::noinline]] void Engine::take_fragment(const wire::Ticket &ticket, Bytes data)
{
    const auto link = links_.find(ticket.writer);
    if (link != links_.end() && link->second.take_fragment(ticket.id, data)) {
        return;
    }
    if (Blob &kept = depot_.sent_ahead[ticket]; kept.size() + data.size() <= wire::most_ahead) {
        kept.insert(kept.end(), data.begin(), data.end());
    }
}

// These records answer one of ours, so there is a link. Each body starts with a ticket.
void Engine::handle_for_link(wire::Kind kind, Unpacker record)
{
    Unpacker from_start = record;
    const auto ticket = body_of<wire::Ticket>(record);
    const auto found = ticket ? links_.find(ticket->writer) : links_.end();
    if (!ticket || found == links_.end()) {
        return;
    }
    Link &link = found->second;
    switch (kind) {
    case wire::Kind::help:
        if (const auto order = body_of<wire::CopyOrder>(from_start)) {
            link.help_with_copy(*order);
        }
        break;
    case wire::Kind::done:
    case wire::Kind::pull:
    case wire::Kind::withdrawn:
    case wire::Kind::too_late: link.hear_answer(kind, ticket->id); break;
    default: break;
    }
}

void Engine::arrive_whole(const wire::Envelope &envelope, Bytes data)
{
    if (Operation *receive = match(envelope)) [[likely]] {
        deliver_enclosed(envelope, data, *receive);
    } else {
        keep({envelope, {}, data.size(), wire::Route::enclosed, 0}, data);
    }
}

void Engine::arrive(const wire::Offer &offer, Bytes data)
{
    if (Operation *receive = match(offer.envelope)) {
        deliver(offer, data, *receive);
    } else {
        keep(offer, data);
    }
}

Operation *Engine::match(const wire::Envelope &envelope)
{
    Communicator *communicator = find(envelope.context);
    return communicator != nullptr && communicator->has_rank(envelope.source) ? communicator->match(envelope)
                                                                              : nullptr;
}

[[gnu::noinline]] void Engine::keep(const wire::Offer &offer, Bytes data)
{
    Communicator *communicator = find(offer.envelope.context);
    if (communicator == nullptr) {
        early_.push_back(new_arrival(offer, data));
    } else if (communicator->has_rank(offer.envelope.source)) {
        communicator->keep(new_arrival(offer, data));
    }
}

ArrivalPtr Engine::new_arrival(const wire::Offer &offer, Bytes data)
{
    count(NBX_UNEXPECTED_MESSAGES);
    if (spare_.empty()) {
        spare_.push_back(std::make_unique<Arrival>());
    }
    ArrivalPtr arrival = std::move(spare_.back());
    spare_.pop_back();
    arrival->offer = offer;
    arrival->data.assign(data.begin(), data.end());
    return arrival;
}

void Engine::deliver(ArrivalPtr arrival, Operation &receive)
{
    constexpr std::size_t most_spare = 64;
    deliver(arrival->offer, arrival->data, receive);
    if (spare_.size() < most_spare) {
        spare_.push_back(std::move(arrival));
    }
}

void Engine::deliver_enclosed(const wire::Envelope &envelope, Bytes data, Operation &receive)
{
    note_match(envelope, data.size(), receive);
    unpack(receive.buffer, 0, data);
    depot_.finished.add(receive);
}

void Engine::deliver(const wire::Offer &offer, Bytes data, Operation &receive)
{
    if (offer.route == wire::Route::enclosed) {
        deliver_enclosed(offer.envelope, data, receive);
    } else {
        note_match(offer.envelope, offer.size, receive);
    }
    Link *link = offer.wants_answer() ? link_to(offer.ticket.writer) : nullptr;
    if (link != nullptr && offer.route == wire::Route::enclosed) {
        link->answer(wire::Kind::done, offer.ticket.id);
    } else if (link != nullptr) {
        link->accept(offer, receive);
    }
}

ArrivalPtr Engine::take_unmatched(const wire::Withdrawal &withdrawal)
{
    Communicator *communicator = find(withdrawal.context);
    if (Arrival *arrival = communicator != nullptr ? communicator->find(withdrawal.ticket) : nullptr) {
        return communicator->take(*arrival);
    }
    ArrivalPtr early = take_from(early_, withdrawal.ticket);
    return early != nullptr ? std::move(early) : take_from(abandoned_, withdrawal.ticket);
}

void Engine::answer_withdrawal(const wire::Withdrawal &withdrawal)
{
    const ArrivalPtr unmatched = take_unmatched(withdrawal);
    if (unmatched != nullptr && unmatched->offer.route == wire::Route::ucx) {
        depot_.rendezvous.decline(withdrawal.ticket);
    } else if (unmatched != nullptr) {
        depot_.sent_ahead.erase(withdrawal.ticket);
    }
    if (Link *link = link_to(withdrawal.ticket.writer)) {
        link->answer(unmatched != nullptr ? wire::Kind::withdrawn : wire::Kind::too_late,
                     withdrawal.ticket.id);
    }
}

} // namespace nbx::pml
