// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/engine/message_engine.hpp"

#include "opal/mca/common/nbx/shm/split_copy.hpp"

namespace nbx::pml {

std::optional<Reason> MessageEngine::start(SharedHeap &heap)
{
    auto split_copy = heap.allocate(sizeof(SplitCopy));
    if (!split_copy) {
        return split_copy.reason();
    }
    shared_.split_copy = std::move(*split_copy);
    worker().set_client(client_id, this);
    return shared_.rendezvous.listen();
}

void MessageEngine::stop() noexcept
{
    worker().set_client(client_id, nullptr);
    worker().stop_timed_polls(client_id);
    for (auto &[process, connection] : connections_) {
        connection.discard_unsent();
    }
}

bool MessageEngine::has_unsent() const noexcept
{
    return std::any_of(shared_.busy.begin(), shared_.busy.end(),
                       [](const Connection *connection) { return connection->has_unsent(); });
}

void MessageEngine::depend_on_ucx() noexcept
{
    worker().count_ucx_user(std::exchange(depends_on_ucx_, true) ? 0 : 1);
}

Communicator &MessageEngine::add(ompi_communicator_t *comm, const nbx_context_id_t &context, int rank,
                                 int remote_size)
{
    assert(worker().is_locked());
    auto &slot = communicators_[context];
    slot.reset(new Communicator{comm, context, rank, remote_size}); // NOLINT(*-make-unique): an aggregate
    Communicator &added = *slot;
    for (UnexpectedPtr &unexpected : std::exchange(early_, {})) {
        if (!(unexpected->rts.envelope.context == context)) {
            early_.push_back(std::move(unexpected));
        } else if (added.has_rank(unexpected->rts.envelope.source)) {
            added.matcher.keep(std::move(unexpected));
        }
    }
    return added;
}

void MessageEngine::remove(Communicator &communicator)
{
    assert(worker().is_locked());
    while (UnexpectedMessage *unreceived = communicator.matcher.oldest()) {
        if (UnexpectedPtr taken = communicator.matcher.take(*unreceived); taken->rts.wants_answer()) {
            abandoned_.push_back(std::move(taken));
        }
    }
    last_found_ = nullptr;
    communicators_.erase(nbx_context_id_t{communicator.context});
}

Communicator *MessageEngine::search(const nbx_context_id_t &context) noexcept
{
    const auto found = communicators_.find(context);
    last_found_ = found != communicators_.end() ? found->second.get() : nullptr;
    return last_found_;
}

Connection &MessageEngine::connection_to(const Peer &peer)
{
    Channel &channel = worker().channel(peer, 0);
    if (!channel.uses_shm_queue()) {
        depend_on_ucx();
    }
    return connections_.try_emplace(peer.name, shared_, channel).first->second;
}

Connection *MessageEngine::connection_to(nbx_process_name_t process)
{
    if (const auto found = connections_.find(process); found != connections_.end()) {
        return &found->second;
    }
    const auto peer = look_up_(process);
    if (!peer) {
        worker().fail(peer.reason());
        return nullptr;
    }
    return &connection_to(**peer);
}

bool MessageEngine::deliver_unexpected(Communicator &communicator, Operation &receive)
{
    UnexpectedMessage *unexpected = communicator.matcher.find(receive.rank, receive.tag);
    if (unexpected != nullptr) {
        deliver(communicator.matcher.take(*unexpected), receive);
    }
    return unexpected != nullptr;
}

void MessageEngine::cancel(Communicator &communicator, Operation &operation)
{
    assert(worker().is_locked());
    if (operation.is_posted) {
        verbose_log.trace("cancelling the receive from rank ", operation.rank, " with tag ", operation.tag);
        communicator.matcher.unpost(operation);
        operation.outcome.is_cancelled = true;
        shared_.finished.add(operation);
    } else if (operation.is_send && operation.number != 0 && !operation.is_finished) {
        communicator.connection(operation.rank)->cancel(communicator.context, operation);
    }
}

unsigned MessageEngine::progress()
{
    assert(worker().is_locked());
    ++shared_.round;
    if (shared_.busy.empty() && deferred_.empty()) [[likely]] {
        return 0;
    }
    const bool is_progress_thread = worker().is_held_by_progress_thread();
    unsigned events = is_progress_thread ? 0 : handle_deferred();
    for (Connection *connection : shared_.busy) {
        events += connection->progress(is_progress_thread);
    }
    std::erase_if(shared_.busy, [](Connection *connection) { return connection->retire_if_idle(); });
    if (!has_unsent()) {
        worker().stop_timed_polls(client_id);
    }
    return events;
}

} // namespace nbx::pml
