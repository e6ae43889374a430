// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/engine/message_engine.hpp"

#include "opal/mca/common/nbx/shm/split_copy.hpp"

namespace nbx::pml {

MessageEngine::MessageEngine(const Runtime &runtime, Worker &worker, const Thresholds &thresholds,
                             std::shared_ptr<Budget> budget, Lookup look_up)
    : shared_{runtime.context(), worker, clamped(thresholds), budget->min_window(), runtime.self().pack()},
      look_up_{std::move(look_up)}, budget_{std::move(budget)}, ledger_{*budget_, worker.id().index}
{
}

std::optional<Reason> MessageEngine::start(SharedHeap &heap)
{
    for (const auto &[block, size] : {std::pair{&shared_.split_copy, sizeof(SplitCopy)},
                                      std::pair{&shared_.cts_token, sizeof(CtsToken)}}) {
        auto allocated = heap.allocate(size);
        if (!allocated) {
            return allocated.reason();
        }
        *block = std::move(*allocated);
    }
    is_in_use_.store(worker().id().index == 0, std::memory_order_relaxed); // that one gets the stall probes
    worker().set_client(client_id, this);
    return shared_.rendezvous.listen();
}

void MessageEngine::stop(std::chrono::steady_clock::time_point deadline) noexcept
{
    try {
        for (auto &[name, connection] : connections_) {
            connection.prepare_to_end();
        }
    } catch (const std::bad_alloc &) {
        worker().fail("finishing the last messages", UCS_ERR_NO_MEMORY);
    }
    spin_until([&] {
        worker().poll();
        return !has_unsent() || worker().failure() || std::chrono::steady_clock::now() > deadline;
    });
    worker().set_client(client_id, nullptr);
    worker().stop_timed_polls(client_id);
    for (auto &[name, connection] : connections_) {
        connection.discard_unsent();
    }
}

bool MessageEngine::has_unsent() const noexcept
{
    return std::any_of(shared_.busy.begin(), shared_.busy.end(),
                       [](const Connection *connection) { return connection->has_unsent(); });
}

Communicator &MessageEngine::add(ompi_communicator_t *comm, const nbx_context_id_t &context, int rank,
                                 int remote_size)
{
    assert(worker().is_locked());
    auto &slot = communicators_[context];
    slot.reset(new Communicator{comm, context, rank, remote_size}); // NOLINT(*-make-unique): an aggregate
    Communicator &added = *slot;
    if (added.has_others()) {
        is_in_use_.store(true, std::memory_order_relaxed);
    }
    for (UnexpectedPtr &unexpected : std::exchange(early_, {})) {
        if (!(unexpected->rts.envelope.context == context)) {
            early_.push_back(std::move(unexpected));
        } else if (added.has_rank(unexpected->rts.envelope.source)) {
            keep_early(added, std::move(unexpected));
        } else {
            dispose(std::move(unexpected));
        }
    }
    return added;
}

void MessageEngine::remove(Communicator &communicator)
{
    assert(worker().is_locked());
    while (UnexpectedMessage *unreceived = communicator.matcher.oldest()) {
        abandon(communicator.matcher.take(*unreceived));
    }
    last_found_ = nullptr;
    communicators_.erase(nbx_context_id_t{communicator.context});
}

bool MessageEngine::serves(const ompi_communicator_t *comm) const noexcept
{
    return std::any_of(communicators_.begin(), communicators_.end(),
                       [comm](const auto &entry) { return entry.second->comm == comm; });
}

void MessageEngine::for_each_communicator(const std::function<void(const Communicator &)> &visit) const
{
    for (const auto &[context, communicator] : communicators_) {
        visit(*communicator);
    }
}

Communicator *MessageEngine::search(const nbx_context_id_t &context) noexcept
{
    const auto found = communicators_.find(context);
    last_found_ = found != communicators_.end() ? found->second.get() : nullptr;
    return last_found_;
}

Connection &MessageEngine::connection_to(const Peer &peer, std::uint32_t index)
{
    is_in_use_.store(true, std::memory_order_relaxed);
    if (job_of(peer.name) != job_of(worker().id().process)) {
        has_met_other_job_.store(true, std::memory_order_relaxed);
    }
    Channel &channel = worker().channel(peer, index);
    if (!channel.uses_shm_queue()) {
        depend_on_ucx();
    }
    const auto [entry, is_new] = connections_.try_emplace({peer.name, index}, shared_, channel);
    if (is_new) {
        channel.hold();
    }
    return entry->second;
}

Connection *MessageEngine::find_connection(const wire::WorkerName &name) noexcept
{
    const auto found = connections_.find(name);
    return found != connections_.end() ? &found->second : nullptr;
}

Connection *MessageEngine::connection_to(const wire::WorkerName &name, Bytes address)
{
    if (Connection *known = find_connection(name)) {
        return known;
    }
    const Peer *peer = look_up_(name.process, address);
    if (peer == nullptr) {
        worker().fail(
            {Cause::wire_mismatch, "answering another process", "its address is missing or malformed"});
        return nullptr;
    }
    return &connection_to(*peer, static_cast<std::uint32_t>(name.index % peer->queues.size()));
}

void MessageEngine::release_peers(const std::function<bool(nbx_process_name_t)> &is_gone)
{
    assert(worker().is_locked());
    retire_idle_connections(); // no poll may have followed their last record
    std::erase_if(connections_, [&](const auto &entry) {
        const Connection &connection = entry.second;
        const bool ends = is_gone(entry.first.process) && connection.is_idle();
        if (ends) {
            connection.channel().release();
        }
        return ends;
    });
    ledger_.close_windows(is_gone);
    worker().rest_channels(is_gone);
}

void MessageEngine::for_each_unfinished(const std::function<void(const Operation &)> &visit) const
{
    for (const auto &[context, communicator] : communicators_) {
        communicator->matcher.for_each_posted(visit);
    }
    for (const auto &[name, connection] : connections_) {
        connection.for_each_unfinished(visit);
    }
}

void MessageEngine::for_each_unexpected(
    const std::function<void(const Communicator &, const wire::Rts &)> &visit) const
{
    for (const auto &[context, communicator] : communicators_) {
        for (const auto *message = communicator->matcher.oldest(); message != nullptr;
             message = message->next) {
            visit(*communicator, message->rts);
        }
    }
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
    } else if (operation.is_send && (operation.is_waiting || operation.number != 0) &&
               !operation.is_finished) {
        communicator.connection(operation.rank)->cancel(operation);
    }
}

unsigned MessageEngine::progress()
{
    assert(worker().is_locked());
    ++shared_.round;
    return shared_.busy.empty() && deferred_.empty() && !ledger_.has_refused() ? 0 : do_pending_work();
}

// Out of line, so that an idle poll saves no registers.
[[gnu::noinline]] unsigned MessageEngine::do_pending_work()
{
    if (ledger_.has_room_for_refused()) [[unlikely]] {
        reconsider_refused();
    }
    unsigned events = shared_.may_touch_buffers() ? handle_deferred() : 0;
    for (Connection *connection : shared_.busy) {
        events += connection->progress();
    }
    retire_idle_connections();
    return events;
}

void MessageEngine::retire_idle_connections() noexcept
{
    std::erase_if(shared_.busy, [](Connection *connection) { return connection->retire_if_idle(); });
    if (!has_unsent()) {
        worker().stop_timed_polls(client_id);
    }
}

} // namespace nbx::pml
