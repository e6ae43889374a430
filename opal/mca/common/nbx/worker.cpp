// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/worker.hpp"

#include "opal/mca/common/nbx/helper.hpp"
#include "opal/mca/common/nbx/ucx_log.hpp"

#include <new>

namespace nbx {
namespace {

// Padded, as each service's last record is.
[[gnu::noinline]] Blob joined(Bytes head, Bytes tail)
{
    Blob message(round_up(head.size() + tail.size(), alignof(std::uint64_t)));
    std::copy(tail.begin(), tail.end(), std::copy(head.begin(), head.end(), message.begin()));
    return message;
}

} // namespace

Result<std::unique_ptr<Worker>> Worker::create(const Context &context, Arena &arena, const WorkerId &id,
                                               bool shortcuts)
{
    auto worker = std::make_unique<Worker>();
    worker->id_ = id;
    worker->shortcuts_ = shortcuts;
    auto mailbox = arena.allocate(sizeof(Mailbox), alignof(Mailbox));
    if (!mailbox) {
        return mailbox.reason();
    }
    worker->mailbox_block_ = std::move(*mailbox);
    auto ucp = UcpWorker::create(context, on_active_message, worker.get());
    if (!ucp) {
        return ucp.reason();
    }
    worker->ucp_ = std::move(*ucp);
    return worker;
}

Channel &Worker::channel(const Peer &peer, std::uint32_t index)
{
    const WorkerId remote{peer.name, peer.incarnation, index};
    if (const auto found = channels_.find(remote); found != channels_.end()) {
        return found->second;
    }
    return channels_.try_emplace(remote, *this, peer, index, map_mailbox(peer, index)).first->second;
}

SharedBytes Worker::map_mailbox(const Peer &peer, std::uint32_t index) const
{
    // UCX would run the handler of a message to ourselves inside the call that sends it.
    if (peer.name == id_.process && index == id_.index) {
        return {SharedBytes{}, mailbox_block_.data()};
    }
    if (!shortcuts_ || !peer.is_neighbour()) {
        return nullptr;
    }
    auto mapped = peer.memory->map(peer.mailboxes[index]);
    return mapped ? std::move(*mapped) : nullptr;
}

unsigned Worker::poll() noexcept
{
    try {
        unsigned events = poll_mailbox() + poll_ucx();
        for (Client *client : clients_) {
            events += client != nullptr ? client->progress() : 0;
        }
        if (!backlogged_.empty()) [[unlikely]] {
            events += std::erase_if(backlogged_, [](Channel *channel) { return channel->retry_backlog(); });
        }
        return events;
    } catch (const std::bad_alloc &) {
        fail("handling a message", UCS_ERR_NO_MEMORY);
        return 0;
    }
}

inline unsigned Worker::poll_mailbox()
{
    Mailbox &box = mailbox();
    unsigned count = 0;
    for (; count < Mailbox::slot_count && box.has_mail(); ++count) {
        if (count != 0) {
            box.look_ahead();
        }
        deliver(static_cast<std::size_t>(box.front_service()), box.front());
        box.pop();
    }
    return count;
}

inline unsigned Worker::poll_ucx() noexcept
{
    if (eager_polls_ != 0) {
        --eager_polls_;
    } else if (ucx_users_.load(std::memory_order_relaxed) == 0 && ++polls_ % polls_between_ucx != 0) {
        return 0;
    }
    const unsigned events = ucp_worker_progress(get());
    if (events != 0) {
        expect_ucx_traffic();
    }
    // Again and again, because the news of this failure cannot get out either.
    if (is_ucx_starved()) [[unlikely]] {
        fail("making progress", UCS_ERR_NO_MEMORY);
    }
    return events;
}

void Worker::ask_for_visits() noexcept
{
    if (visitor_ != nullptr && !wants_visit_.load(std::memory_order_relaxed)) {
        wants_visit_.store(true);
        visitor_->set_alarm();
    }
}

void Worker::deliver(std::size_t service, Bytes message)
{
    if (service < service_count && clients_[service] != nullptr) {
        clients_[service]->receive(message);
    }
}

inline Sequencer &Worker::sequencer_for(const Envelope &envelope)
{
    if (last_sender_ == nullptr || last_sender_->first != envelope.sender) {
        last_sender_ = with_reserve([&] { return &*senders_.try_emplace(envelope.sender).first; });
    }
    return last_sender_->second[envelope.service];
}

inline void Worker::take_in(const Envelope &envelope, Bytes head, Bytes tail)
{
    Sequencer &sequencer = sequencer_for(envelope);
    Client *client = clients_[envelope.service];
    const auto hand_on = [&](Bytes message) { deliver(envelope.service, message); };
    if (head.empty()) {
        sequencer.accept(envelope.sequence, tail, hand_on);
    } else if (sequencer.is_only_next(envelope.sequence) && client != nullptr &&
               client->try_receive(head, tail)) {
        sequencer.skip();
    } else {
        sequencer.accept(envelope.sequence, joined(head, tail), hand_on);
    }
}

ucs_status_t Worker::on_active_message(void *worker, const void *header, std::size_t header_size, void *data,
                                       std::size_t size, const ucp_am_recv_param_t *attributes) noexcept
{
    // We send neither of these, so they do not come from nbx.
    if (header_size < sizeof(Envelope) || (attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0) {
        return UCS_OK;
    }
    auto &self = *static_cast<Worker *>(worker);
    const auto envelope = load<Envelope>(header);
    if (envelope.service >= service_count) {
        return UCS_OK;
    }
    try {
        self.take_in(envelope,
                     Bytes{static_cast<const std::byte *>(header), header_size}.subspan(sizeof envelope),
                     {static_cast<const std::byte *>(data), size});
    } catch (const std::bad_alloc &) {
        self.fail("handling a message", UCS_ERR_NO_MEMORY);
    }
    return UCS_OK;
}

void Worker::fail(const Reason &reason) noexcept
{
    ++failure_count_;
    try {
        failure_ = failure_.value_or(reason);
    } catch (const std::bad_alloc &) {
        failure_.emplace().cause = Cause::out_of_memory;
    }
}

void Worker::fail(const char *step, ucs_status_t status) noexcept
{
    try {
        fail(failure_ ? *failure_ : failure_of(step, status));
    } catch (const std::bad_alloc &) {
        fail({Cause::out_of_memory, {}, {}});
    }
    MemoryReserve::spend(); // telling the others takes memory
}

std::vector<RequestHandle> Worker::close_endpoints()
{
    backlogged_.clear();
    std::vector<RequestHandle> closing;
    for (auto &[remote, channel] : channels_) {
        channel.close(closing);
    }
    return closing;
}

} // namespace nbx
