// SPDX-License-Identifier: BSD-3-Clause
// Decodes incoming records, matches them, and hands them to their connection. A malformed record is dropped.
#include "ompi/mca/pml/nbx/engine/message_engine.hpp"

namespace nbx::pml {
namespace {

bool is_consistent(const wire::Rts &rts, Bytes data) noexcept
{
    return rts.wants_answer() &&
           (rts.protocol == wire::Protocol::eager ? rts.size == data.size() : rts.size != 0);
}

template <Plain Body>
std::optional<Body> body_of(Unpacker &record) noexcept
{
    const Bytes bytes = record.take(sizeof(Body));
    return record.ok() ? std::optional{load<Body>(bytes.data())} : std::nullopt;
}

// Returns the prefix if `head` and `tail` together are exactly one record of that kind.
template <Plain Prefix>
std::optional<Prefix> prefix_of(wire::Kind kind, Bytes head, Bytes tail) noexcept
{
    if (head.size() != sizeof(Prefix)) {
        return std::nullopt;
    }
    const auto prefix = load<Prefix>(head.data());
    const bool fits =
        prefix.header.kind == kind && sizeof prefix.header + prefix.header.size == head.size() + tail.size();
    return fits ? std::optional{prefix} : std::nullopt;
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

// The progress thread cannot match messages, because matching may call Open MPI's convertor or ask PMIx for
// an address. It defers them to the next MPI call. Later messages are deferred too, to keep the order.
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
    if (must_defer()) [[unlikely]] {
        return false;
    }
    if (const auto eager = prefix_of<wire::EagerPrefix>(wire::Kind::eager, head, tail)) [[likely]] {
        handle_eager(eager->envelope, tail);
        return true;
    }
    const auto fragment = prefix_of<wire::FragmentPrefix>(wire::Kind::fragment, head, tail);
    if (fragment) {
        handle_fragment(fragment->send_id, tail);
    }
    return fragment.has_value();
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
    wire::for_each_record(message, [this](wire::Kind kind, Unpacker record) {
        if (kind != wire::Kind::eager) {
            handle_record(kind, record);
        } else if (const auto envelope = body_of<wire::Envelope>(record)) {
            handle_eager(*envelope, record.rest());
        }
    });
}

[[gnu::noinline]] void MessageEngine::handle_record(wire::Kind kind, Unpacker record)
{
    if (kind == wire::Kind::rts) {
        if (const auto rts = body_of<wire::Rts>(record); rts && is_consistent(*rts, record.rest())) {
            handle_rts(*rts, record.rest());
        }
    } else if (kind == wire::Kind::fragment) {
        if (const auto send_id = body_of<wire::SendId>(record)) {
            handle_fragment(*send_id, record.rest());
        }
    } else if (kind == wire::Kind::cancel) {
        if (const auto request = body_of<wire::CancelRequest>(record)) {
            handle_cancel(*request);
        }
    } else {
        handle_answer(kind, record);
    }
}

[[gnu::noinline]] void MessageEngine::handle_fragment(const wire::SendId &send_id, Bytes data)
{
    const auto connection = connections_.find(send_id.writer);
    if (connection != connections_.end() && connection->second.handle_fragment(send_id.number, data)) {
        return;
    }
    // The fragment was sent ahead of the match. A sender never exceeds the limit, so any excess is dropped.
    if (Blob &kept = shared_.sent_ahead[send_id]; kept.size() + data.size() <= wire::max_sent_ahead) {
        kept.insert(kept.end(), data.begin(), data.end());
    }
}

// These records answer an RTS of ours, so the connection exists. Each body starts with a SendId.
void MessageEngine::handle_answer(wire::Kind kind, Unpacker record)
{
    Unpacker from_start = record;
    const auto send_id = body_of<wire::SendId>(record);
    const auto found = send_id ? connections_.find(send_id->writer) : connections_.end();
    if (!send_id || found == connections_.end()) {
        return;
    }
    if (kind == wire::Kind::copy_order) {
        if (const auto order = body_of<wire::CopyOrder>(from_start)) {
            found->second.handle_copy_order(*order);
        }
    } else if (kind >= wire::Kind::fin && kind <= wire::Kind::cancel_nack) {
        found->second.handle_answer(kind, send_id->number);
    }
}

void MessageEngine::handle_eager(const wire::Envelope &envelope, Bytes data)
{
    if (Operation *receive = match(envelope)) [[likely]] {
        deliver_eager(envelope, data, *receive);
    } else {
        keep_unexpected({envelope, {}, data.size(), wire::Protocol::eager, 0}, data);
    }
}

void MessageEngine::handle_rts(const wire::Rts &rts, Bytes data)
{
    verbose_log.trace("RTS from process ", nbx_rank_in_job(rts.send_id.writer), ": send ",
                      rts.send_id.number);
    if (Operation *receive = match(rts.envelope)) {
        deliver(rts, data, *receive);
    } else {
        keep_unexpected(rts, data);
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
        early_.push_back(new_unexpected(rts, data));
    } else if (communicator->has_rank(rts.envelope.source)) {
        communicator->matcher.keep(new_unexpected(rts, data));
    }
}

UnexpectedPtr MessageEngine::new_unexpected(const wire::Rts &rts, Bytes data)
{
    count(NBX_UNEXPECTED_MESSAGES);
    verbose_log.trace("unexpected: rank ", rts.envelope.source, ", tag ", rts.envelope.tag, ", ", rts.size,
                      " bytes");
    if (spare_.empty()) {
        spare_.push_back(std::make_unique<UnexpectedMessage>());
    }
    UnexpectedPtr unexpected = std::move(spare_.back());
    spare_.pop_back();
    unexpected->rts = rts;
    unexpected->data.assign(data.begin(), data.end());
    return unexpected;
}

void MessageEngine::deliver(UnexpectedPtr unexpected, Operation &receive)
{
    assert(worker().is_locked());
    constexpr std::size_t max_spare = 64;
    deliver(unexpected->rts, unexpected->data, receive);
    if (spare_.size() < max_spare) {
        spare_.push_back(std::move(unexpected));
    }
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
    Connection *connection = rts.wants_answer() ? connection_to(rts.send_id.writer) : nullptr;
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
    const UnexpectedPtr unmatched = take_unmatched(request);
    if (unmatched != nullptr && unmatched->rts.protocol == wire::Protocol::ucx) {
        shared_.rendezvous.decline(request.send_id);
    } else if (unmatched != nullptr) {
        shared_.sent_ahead.erase(request.send_id);
    }
    if (Connection *connection = connection_to(request.send_id.writer)) {
        connection->answer(unmatched != nullptr ? wire::Kind::cancel_ack : wire::Kind::cancel_nack,
                           request.send_id.number);
    }
}

} // namespace nbx::pml
