// SPDX-License-Identifier: BSD-3-Clause
// Decodes incoming records, matches them, and hands them to their connection. A malformed record is dropped.
#include "ompi/mca/pml/nbx/engine/message_engine.hpp"

namespace nbx::pml {
namespace {

bool is_consistent(const wire::Rts &rts, Bytes data) noexcept
{
    if ((rts.protocol == wire::Protocol::eager_fragments && rts.size > wire::max_record_data) ||
        (rts.protocol == wire::Protocol::unanswered && rts.size > wire::max_unanswered_size)) {
        return false;
    }
    return rts.send_id.number != 0 &&
           (rts.protocol == wire::Protocol::eager ? rts.size == data.size() : rts.size != 0);
}

// The data of other messages is still with their senders, or within a bound for each sender.
std::size_t charge_for(const wire::Rts &rts) noexcept
{
    return rts.is_eager() ? cost_of(rts.size) : 0;
}

void record_match(const wire::Envelope &envelope, std::size_t size, Operation &receive) noexcept
{
    verbose_log.trace("match: rank ", envelope.source, ", tag ", envelope.tag, ", ", size, " bytes");
    const std::size_t room = receive.buffer.size;
    receive.outcome = {envelope.source, envelope.tag, std::min(size, room), size > room, false};
}

UnexpectedPtr take_from(std::vector<UnexpectedPtr> &messages, const wire::SendId &send_id)
{
    const auto found = std::find_if(messages.begin(), messages.end(),
                                    [&](const UnexpectedPtr &one) { return one->rts.send_id == send_id; });
    if (found == messages.end()) {
        return nullptr;
    }
    UnexpectedPtr taken = std::move(*found);
    messages.erase(found);
    return taken;
}

} // namespace

// While a buffer on a device is in use, the progress thread defers messages to the next MPI call. Later
// messages are deferred too, to keep the order.
void MessageEngine::receive(Bytes message)
{
    assert(worker().is_locked());
    if (must_defer()) [[unlikely]] {
        deferred_.emplace_back(message.begin(), message.end());
    } else {
        handle(message);
    }
}

[[gnu::flatten]] bool MessageEngine::try_receive(Bytes head, Bytes tail)
{
    assert(worker().is_locked());
    if (must_defer() || head.size() < sizeof(wire::RecordHeader)) [[unlikely]] {
        return false;
    }
    const auto header = load<wire::RecordHeader>(head.data());
    if (header.size() == head.size() + tail.size()) [[likely]] {
        handle(wire::Record{header.kind(), head, tail});
    }
    return true;
}

unsigned MessageEngine::handle_deferred()
{
    const std::vector<Blob> messages = std::exchange(deferred_, {});
    for (const Blob &message : messages) {
        handle(message);
    }
    return static_cast<unsigned>(messages.size());
}

[[gnu::flatten]] void MessageEngine::handle(Bytes message)
{
    wire::for_each_record(message, [this](const wire::Record &record) { handle(record); });
}

void MessageEngine::handle(const wire::Record &record)
{
    if (record.kind == wire::Kind::eager) [[likely]] {
        record.read<wire::ShortEnvelope>(
            [this](const auto &body, Bytes data) { handle_eager(body.widened(), data); });
    } else if (record.kind < wire::Kind::credit) {
        handle_from_sender(wire::Record{record}); // the copy lets the original stay in registers
    } else {
        handle_from_receiver(wire::Record{record});
    }
}

[[gnu::noinline]] void MessageEngine::handle_from_sender(const wire::Record &record)
{
    switch (record.kind) {
    case wire::Kind::wide_eager:
        return record.read<wire::WideEnvelope>(
            [this](const auto &body, Bytes data) { handle_eager(body.widened(), data); });
    case wire::Kind::rts:
        return record.read<wire::Rts>([this](const auto &rts, Bytes data) { handle_rts(rts, data); });
    case wire::Kind::fragment:
        return record.read<wire::SendId>([this](const auto &id, Bytes data) { handle_fragment(id, data); });
    case wire::Kind::cancel:
        return record.read<wire::CancelRequest>(
            [this](const auto &request, Bytes) { handle_cancel(request); });
    case wire::Kind::address:
        return record.read<wire::AddressPart>(
            [this](const auto &part, Bytes data) { handle_address(part, data); });
    case wire::Kind::credit_request:
        return record.read<wire::WorkerName>(
            [this](const auto &sender, Bytes) { handle_credit_request(sender); });
    case wire::Kind::stall_probe:
        return record.read<std::uint64_t>(
            [this](std::uint64_t count, Bytes data) { handle_stall_probe(count, data); });
    default: return;
    }
}

// These records answer one of ours, so the connection exists, unless it has been released.
[[gnu::noinline]] void MessageEngine::handle_from_receiver(const wire::Record &record)
{
    if (record.kind == wire::Kind::credit) {
        record.read<wire::Grant>([this](const wire::Grant &grant, Bytes) {
            if (Connection *connection = find_connection(grant.writer)) {
                connection->handle_grant(grant.bytes);
            }
        });
    } else if (record.kind == wire::Kind::copy_order) {
        record.read<wire::CopyOrder>([this](const wire::CopyOrder &order, Bytes) {
            if (Connection *connection = find_connection(order.send_id.writer())) {
                connection->handle_copy_order(order);
            }
        });
    } else if (record.kind == wire::Kind::tentative_cts) {
        record.read<wire::TentativeCts>([this](const wire::TentativeCts &cts, Bytes) {
            if (Connection *connection = find_connection(cts.send_id.writer())) {
                connection->handle_tentative_cts(cts);
            }
        });
    } else if (record.kind <= wire::Kind::cancel_nack) {
        record.read<wire::Answer>([&](const wire::Answer &answer, Bytes) {
            if (Connection *connection = find_connection(answer.send_id.writer())) {
                connection->handle_refund(answer.refund);
                connection->handle_answer(record.kind, answer.send_id.number);
            }
        });
    }
}

void MessageEngine::handle_address(const wire::AddressPart &part, Bytes data)
{
    Blob &address = partial_addresses_[part.writer];
    address.insert(address.end(), data.begin(), data.end());
    if (address.size() == part.size) {
        connection_to(part.writer, address);
    }
    if (address.size() >= std::min(part.size, wire::max_address_size)) {
        partial_addresses_.erase(part.writer);
    }
}

void MessageEngine::handle_credit_request(const wire::WorkerName &sender)
{
    if (Connection *connection = connection_to(sender)) {
        connection->grant(ledger_.decide(sender));
    }
}

// Only a stalled wait takes the probes. Their senders repeat them, so we may drop some.
void MessageEngine::handle_stall_probe(std::uint64_t count, Bytes waiters)
{
    constexpr std::size_t max_probes = 64;
    if (count != 0 && count <= wire::max_waiters && waiters.size() == count * sizeof(wire::Waiter) &&
        stall_probes_.size() < max_probes) {
        std::memcpy(stall_probes_.emplace_back(count).data(), waiters.data(), waiters.size());
    }
}

void MessageEngine::handle_fragment(const wire::SendId &send_id, Bytes data)
{
    Connection *connection = find_connection(send_id.writer());
    if (connection != nullptr && connection->handle_fragment(send_id.number, data)) {
        return;
    }
    // The fragment was sent ahead of the match. A sender never exceeds the limit, so any excess is dropped.
    if (Blob &kept = shared_.sent_ahead[send_id]; kept.size() + data.size() <= wire::max_sent_ahead) {
        kept.insert(kept.end(), data.begin(), data.end());
    }
}

void MessageEngine::handle_eager(const wire::Envelope &envelope, Bytes data)
{
    if (Operation *receive = match(envelope)) [[likely]] {
        deliver_eager(envelope, data, *receive);
        if (!receive->has_request) {
            worker().cut_poll_short();
        }
    } else {
        keep_unexpected({envelope, {}, data.size(), 0, wire::Protocol::eager}, data);
    }
}

void MessageEngine::handle_rts(const wire::Rts &rts, Bytes data)
{
    if (!is_consistent(rts, data)) {
        return;
    }
    verbose_log.trace("RTS from process ", nbx_rank_in_job(rts.send_id.process), ": send ",
                      rts.send_id.number);
    if (Connection *connection = rts.refund != 0 ? find_connection(rts.send_id.writer()) : nullptr) {
        connection->handle_refund(rts.refund);
    }
    const Bytes all_data = rts.protocol == wire::Protocol::eager ? data : Bytes{};
    if (Operation *receive = match(rts.envelope)) {
        deliver(rts, all_data, *receive);
    } else {
        keep_unexpected(rts, all_data);
    }
    if (data.size() != all_data.size()) {
        handle_fragment(rts.send_id, data);
    }
}

Operation *MessageEngine::match(const wire::Envelope &envelope)
{
    Communicator *communicator = find(envelope.context);
    return communicator != nullptr && communicator->has_rank(envelope.source)
               ? communicator->matcher.match(envelope)
               : nullptr;
}

[[gnu::noinline]] void MessageEngine::keep_unexpected(const wire::Rts &rts, Bytes data)
{
    Communicator *communicator = find(rts.envelope.context);
    if (communicator == nullptr) {
        early_.push_back(new_unexpected(rts, data, ledger_.account_of_unknown()));
    } else if (communicator->has_rank(rts.envelope.source)) {
        Account &account = ledger_.account_of(nbx_remote_process(communicator->comm, rts.envelope.source));
        communicator->matcher.keep(new_unexpected(rts, data, account));
    }
}

// A message that came before its communicator was charged to the account that counts against all senders.
// Now that its sender is known, the charge moves there.
void MessageEngine::keep_early(Communicator &added, UnexpectedPtr unexpected)
{
    Account &account = ledger_.account_of(nbx_remote_process(added.comm, unexpected->rts.envelope.source));
    const std::size_t cost = charge_for(unexpected->rts);
    ledger_.charge(account, cost);
    const bool frees_others = ledger_.discharge(*std::exchange(unexpected->account, &account), cost);
    added.matcher.keep(std::move(unexpected));
    if (frees_others) {
        reconsider_refused();
    }
}

UnexpectedPtr MessageEngine::new_unexpected(const wire::Rts &rts, Bytes data, Account &account)
{
    shared_.count(NBX_UNEXPECTED_MESSAGES);
    verbose_log.trace("unexpected: rank ", rts.envelope.source, ", tag ", rts.envelope.tag, ", ", rts.size,
                      " bytes");
    if (spare_.empty()) {
        spare_.push_back(std::make_unique<UnexpectedMessage>());
    }
    UnexpectedPtr unexpected = std::move(spare_.back());
    spare_.pop_back();
    unexpected->rts = rts;
    // A short message must not hold on to a long one's memory, which it is not charged for.
    if (unexpected->data.capacity() > data.size() + data.size() / 8 + 32) {
        unexpected->data = Blob{};
    }
    unexpected->data.assign(data.begin(), data.end());
    if (rts.protocol == wire::Protocol::eager_fragments) {
        shared_.sent_ahead[rts.send_id].reserve(rts.size);
    }
    unexpected->account = &account;
    ledger_.charge(account, charge_for(rts));
    return unexpected;
}

void MessageEngine::reconsider_refused()
{
    for (const wire::WorkerName &sender : ledger_.take_refused()) {
        Connection *connection = find_connection(sender);
        if (const std::size_t bytes = connection != nullptr ? ledger_.decide(sender) : 0; bytes != 0) {
            connection->grant(bytes);
        }
    }
}

// Every unexpected message ends here.
void MessageEngine::dispose(UnexpectedPtr unexpected)
{
    constexpr std::size_t max_spare = 64;
    if (ledger_.discharge(*unexpected->account, charge_for(unexpected->rts))) [[unlikely]] {
        reconsider_refused();
    }
    if (spare_.size() < max_spare) {
        spare_.push_back(std::move(unexpected));
    }
}

// For a message whose communicator has been freed. Its sender may still want to cancel it.
void MessageEngine::abandon(UnexpectedPtr unexpected)
{
    if (unexpected->rts.is_offered()) {
        abandoned_.push_back(std::move(unexpected));
    } else {
        shared_.sent_ahead.erase(unexpected->rts.send_id);
        dispose(std::move(unexpected));
    }
}

void MessageEngine::deliver(UnexpectedPtr unexpected, Operation &receive)
{
    assert(worker().is_locked());
    deliver(unexpected->rts, unexpected->data, receive);
    dispose(std::move(unexpected));
}

void MessageEngine::deliver_eager(const wire::Envelope &envelope, Bytes data, Operation &receive)
{
    record_match(envelope, data.size(), receive);
    unpack(receive.buffer, 0, data);
    shared_.finished.add(receive);
}

void MessageEngine::deliver(const wire::Rts &rts, Bytes data, Operation &receive)
{
    if (rts.protocol == wire::Protocol::eager) {
        deliver_eager(rts.envelope, data, receive);
    } else {
        record_match(rts.envelope, rts.size, receive);
    }
    Connection *connection = rts.send_id.number != 0 ? connection_to(rts.send_id.writer()) : nullptr;
    if (connection != nullptr && rts.protocol == wire::Protocol::eager) {
        connection->answer(wire::Kind::fin, rts.send_id.number);
    } else if (connection != nullptr) {
        connection->accept(rts, receive);
    }
}

UnexpectedPtr MessageEngine::take_unmatched(const wire::CancelRequest &request)
{
    Communicator *communicator = find(request.context);
    if (UnexpectedMessage *unexpected =
            communicator != nullptr ? communicator->matcher.find(request.send_id) : nullptr) {
        return communicator->matcher.take(*unexpected);
    }
    UnexpectedPtr early = take_from(early_, request.send_id);
    return early != nullptr ? std::move(early) : take_from(abandoned_, request.send_id);
}

void MessageEngine::handle_cancel(const wire::CancelRequest &request)
{
    UnexpectedPtr unmatched = take_unmatched(request);
    if (unmatched != nullptr && unmatched->rts.protocol == wire::Protocol::ucx) {
        shared_.depend_on_ucx();
        shared_.rendezvous.decline(request.send_id);
    } else if (unmatched != nullptr) {
        shared_.sent_ahead.erase(request.send_id);
    }
    if (Connection *connection = connection_to(request.send_id.writer())) {
        connection->answer(unmatched != nullptr ? wire::Kind::cancel_ack : wire::Kind::cancel_nack,
                           request.send_id.number);
    }
    if (unmatched != nullptr) {
        dispose(std::move(unmatched));
    }
}

} // namespace nbx::pml
