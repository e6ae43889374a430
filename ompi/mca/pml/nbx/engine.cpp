// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/engine.hpp"

#include "opal/mca/common/nbx/split_copy.hpp"

namespace nbx::pml {
namespace {

bool is_offered(const wire::Offer &offer) noexcept
{
    return offer.ticket.id != 0;
}

bool is_consistent(const wire::Offer &offer, Bytes data) noexcept
{
    return is_offered(offer) &&
           (offer.route == wire::Route::enclosed ? offer.size == data.size() : offer.size != 0);
}

template <Plain Body>
std::optional<Body> body_of(Unpacker &record) noexcept
{
    const Bytes bytes = record.take(sizeof(Body));
    return record.ok() ? std::optional{load<Body>(bytes.data())} : std::nullopt;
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

std::optional<Reason> Engine::start(Arena &arena)
{
    auto split_copy = arena.allocate(sizeof(SplitCopy));
    if (!split_copy) {
        return split_copy.reason();
    }
    depot_.split_copy = std::move(*split_copy);
    worker().set_client(Service::point_to_point, this);
    return depot_.rendezvous.listen();
}

void Engine::stop() noexcept
{
    worker().set_client(Service::point_to_point, nullptr);
    worker().end_visits();
    for (auto &[process, link] : links_) {
        link.discard_unsent();
    }
}

bool Engine::has_unsent() const noexcept
{
    return std::any_of(depot_.busy.begin(), depot_.busy.end(),
                       [](const Link *link) { return link->has_unsent(); });
}

void Engine::depend_on_ucx() noexcept
{
    worker().count_ucx_user(std::exchange(depends_on_ucx_, true) ? 0 : 1);
}

Communicator &Engine::add(std::unique_ptr<Communicator> communicator)
{
    Communicator &added = *communicator;
    communicators_.insert_or_assign(added.context(), std::move(communicator));
    for (ArrivalPtr &arrival : std::exchange(early_, {})) {
        if (!(arrival->offer.envelope.context == added.context())) {
            early_.push_back(std::move(arrival));
        } else if (added.has_rank(arrival->offer.envelope.source)) {
            added.keep(std::move(arrival));
        }
    }
    return added;
}

void Engine::remove(Communicator &communicator)
{
    while (Arrival *unreceived = communicator.oldest()) {
        if (ArrivalPtr arrival = communicator.take(*unreceived); is_offered(arrival->offer)) {
            abandoned_.push_back(std::move(arrival));
        }
    }
    last_found_ = nullptr;
    communicators_.erase(nbx_context_id_t{communicator.context()});
}

Communicator *Engine::find(const nbx_context_id_t &context) noexcept
{
    if (last_found_ == nullptr || !(last_found_->context() == context)) {
        const auto found = communicators_.find(context);
        last_found_ = found != communicators_.end() ? found->second.get() : nullptr;
    }
    return last_found_;
}

Link &Engine::link_to(const Peer &peer)
{
    Channel &channel = worker().channel(peer, 0);
    if (!channel.uses_mailbox()) {
        depend_on_ucx();
    }
    return links_.try_emplace(peer.name, depot_, channel).first->second;
}

Link *Engine::link_to(nbx_process_name_t process)
{
    if (const auto found = links_.find(process); found != links_.end()) {
        return &found->second;
    }
    const auto peer = look_up_(process);
    if (!peer) {
        worker().fail(peer.reason());
        return nullptr;
    }
    return &link_to(**peer);
}

void Engine::post(Communicator &communicator, Operation &receive)
{
    if (Arrival *arrival = communicator.find(receive.rank, receive.tag)) {
        deliver(communicator.take(*arrival), receive);
    } else {
        communicator.post(receive);
    }
}

void Engine::cancel(Communicator &communicator, Operation &operation)
{
    if (operation.is_posted) {
        communicator.unpost(operation);
        operation.outcome.is_cancelled = true;
        depot_.finished.add(operation);
    } else if (operation.is_send && operation.number != 0 && !operation.is_finished) {
        communicator.link(operation.rank)->withdraw(communicator.context(), operation);
    }
}

// Matching touches the program's buffers through Open MPI's convertors, and may ask PMIx for an address.
// Neither is for the helper thread.
void Engine::receive(Bytes message)
{
    if (worker().ownership().is_borrowed() || !parked_.empty()) [[unlikely]] {
        parked_.emplace_back(message.begin(), message.end());
    } else {
        handle(message);
    }
}

unsigned Engine::progress()
{
    ++depot_.round;
    if (depot_.busy.empty() && parked_.empty()) [[likely]] {
        return 0;
    }
    const bool is_helper = worker().ownership().is_borrowed();
    unsigned events = is_helper ? 0 : handle_parked();
    for (Link *link : depot_.busy) {
        events += link->progress(is_helper);
    }
    std::erase_if(depot_.busy, [](Link *link) { return link->retire_if_idle(); });
    if (!has_unsent()) {
        worker().end_visits();
    }
    return events;
}

unsigned Engine::handle_parked()
{
    const std::vector<Blob> messages = std::exchange(parked_, {});
    for (const Blob &message : messages) {
        handle(message);
    }
    return static_cast<unsigned>(messages.size());
}

void Engine::handle(Bytes message)
{
    wire::for_each_record(message, [this](wire::Kind kind, Unpacker record) {
        if (kind != wire::Kind::whole) {
            handle_record(kind, record);
        } else if (const auto envelope = body_of<wire::Envelope>(record)) {
            arrive({*envelope, {}, record.rest().size(), wire::Route::enclosed, 0}, record.rest());
        }
    });
}

void Engine::handle_record(wire::Kind kind, Unpacker record)
{
    if (kind == wire::Kind::offer) {
        if (const auto offer = body_of<wire::Offer>(record); offer && is_consistent(*offer, record.rest())) {
            arrive(*offer, record.rest());
        }
    } else if (kind == wire::Kind::withdraw) {
        if (const auto withdrawal = body_of<wire::Withdrawal>(record)) {
            answer_withdrawal(*withdrawal);
        }
    } else {
        handle_for_link(kind, record);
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
    case wire::Kind::fragment: link.take_fragment(ticket->id, record.rest()); break;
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

void Engine::arrive(const wire::Offer &offer, Bytes data)
{
    Communicator *communicator = find(offer.envelope.context);
    if (communicator == nullptr) [[unlikely]] {
        early_.push_back(new_arrival(offer, data));
    } else if (!communicator->has_rank(offer.envelope.source)) [[unlikely]] {
        return;
    } else if (Operation *receive = communicator->match(offer.envelope)) {
        deliver(offer, data, *receive);
    } else {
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

void Engine::deliver(const wire::Offer &offer, Bytes data, Operation &receive)
{
    const std::size_t room = receive.buffer.size;
    receive.outcome = {offer.envelope.source, offer.envelope.tag, std::min<std::size_t>(offer.size, room),
                       offer.size > room, false};
    if (offer.route == wire::Route::enclosed) {
        unpack(receive.buffer, 0, data);
        depot_.finished.add(receive);
    }
    Link *link = is_offered(offer) ? link_to(offer.ticket.writer) : nullptr;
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
    }
    if (Link *link = link_to(withdrawal.ticket.writer)) {
        link->answer(unmatched != nullptr ? wire::Kind::withdrawn : wire::Kind::too_late,
                     withdrawal.ticket.id);
    }
}

} // namespace nbx::pml
