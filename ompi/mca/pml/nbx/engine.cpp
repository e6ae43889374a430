// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/engine.hpp"

#include "opal/mca/common/nbx/split_copy.hpp"

namespace nbx::pml {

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
        if (ArrivalPtr arrival = communicator.take(*unreceived); arrival->offer.wants_answer()) {
            abandoned_.push_back(std::move(arrival));
        }
    }
    last_found_ = nullptr;
    communicators_.erase(nbx_context_id_t{communicator.context()});
}

Communicator *Engine::search(const nbx_context_id_t &context) noexcept
{
    const auto found = communicators_.find(context);
    last_found_ = found != communicators_.end() ? found->second.get() : nullptr;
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

bool Engine::deliver_unexpected(Communicator &communicator, Operation &receive)
{
    Arrival *arrival = communicator.find(receive.rank, receive.tag);
    if (arrival != nullptr) {
        deliver(communicator.take(*arrival), receive);
    }
    return arrival != nullptr;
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

} // namespace nbx::pml
