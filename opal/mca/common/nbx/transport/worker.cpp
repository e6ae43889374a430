// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/worker.hpp"

#include "opal/mca/common/nbx/ucx/log.hpp"

#include <new>

namespace nbx {
namespace {

// Pads the message to whole words, because clients expect their last record to be padded like the others.
[[gnu::noinline]] Blob joined(Bytes head, Bytes tail)
{
    Blob message(round_up(head.size() + tail.size(), alignof(std::uint64_t)));
    std::copy(tail.begin(), tail.end(), std::copy(head.begin(), head.end(), message.begin()));
    return message;
}

// A client reads record by record, and would wait for each of the sender's cache lines in turn.
void prefetch_start(Bytes message) noexcept
{
    constexpr std::size_t line = 64;
    constexpr std::size_t beside_header = line - 8;
    for (std::size_t at = beside_header; at < std::min(message.size(), 32 * line); at += line) {
        __builtin_prefetch(&message[at]);
    }
}

} // namespace

Result<std::unique_ptr<Worker>> Worker::create(const Context &context, SharedHeap &heap, const WorkerId &id,
                                               bool shortcuts)
{
    auto worker = std::make_unique<Worker>();
    worker->id_ = id;
    worker->shortcuts_ = shortcuts;
    auto queue = heap.allocate(sizeof(ShmQueue), alignof(ShmQueue));
    if (!queue) {
        return queue.reason();
    }
    worker->queue_block_ = std::move(*queue);
    auto ucp = context ? UcpWorker::create(context, on_active_message, worker.get()) : UcpWorker{};
    if (!ucp) {
        return ucp.reason();
    }
    worker->ucp_ = std::move(*ucp);
    return worker;
}

Channel &Worker::channel(const Peer &peer, std::uint32_t index)
{
    assert(is_locked() && index < peer.queues.size());
    const WorkerId remote{peer.name, peer.incarnation, index};
    if (const auto found = channels_.find(remote); found != channels_.end()) {
        if (found->second.is_resting()) {
            found->second.resume(map_queue(peer, index));
        }
        return found->second;
    }
    return channels_.try_emplace(remote, *this, peer, index, map_queue(peer, index)).first->second;
}

void Worker::rest_channels(const std::function<bool(nbx_process_name_t)> &is_gone)
{
    for (auto &[remote, channel] : channels_) {
        if (is_gone(remote.process)) {
            channel.rest();
        }
    }
}

SharedBytes Worker::map_queue(const Peer &peer, std::uint32_t index)
{
    // UCX would run the handler of a message to ourselves inside the call that sends it.
    if (peer.name == id_.process && index == id_.index) {
        return {SharedBytes{}, queue_block_.data()};
    }
    if (!shortcuts_ || !peer.is_local()) {
        return nullptr;
    }
    auto mapped = peer.memory->map(peer.queues[index]);
    if (!mapped && !has_ucx()) {
        fail(mapped.reason()); // there is no other way to the peer
    }
    return mapped ? std::move(*mapped) : nullptr;
}

unsigned Worker::poll() noexcept
{
    assert(is_locked());
    try {
        unsigned events = poll_queue() + poll_ucx();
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

inline unsigned Worker::poll_queue()
{
    is_poll_cut_short_ = false;
    return queue().take([this](ClientId client_id, Bytes message) {
        prefetch_start(message);
        deliver(static_cast<std::size_t>(client_id), message);
        return !is_poll_cut_short_;
    });
}

inline unsigned Worker::poll_ucx() noexcept
{
    if (ucx_polls_left_ != 0) {
        --ucx_polls_left_;
    } else if (ucx_users_.load(std::memory_order_relaxed) == 0 && ++polls_ % polls_between_ucx != 0) {
        return 0;
    }
    const unsigned events = has_ucx() ? ucp_worker_progress(get()) : 0;
    if (events != 0) {
        expect_ucx_traffic();
    }
    // This fails on every poll, because a starved UCX cannot send the failure to the peers either.
    if (is_ucx_starved()) [[unlikely]] {
        fail("making progress", UCS_ERR_NO_MEMORY);
    }
    return events;
}

void Worker::start_timed_polls(ClientId client_id) noexcept
{
    const unsigned clients = timed_poll_clients_.load(std::memory_order_relaxed);
    if (poll_timer_ != nullptr && (clients & bit_of(client_id)) == 0) {
        timed_poll_clients_.store(clients | bit_of(client_id));
        poll_timer_->start();
    }
}

void Worker::deliver(std::size_t client_id, Bytes message)
{
    if (client_id < max_clients && clients_[client_id] != nullptr) {
        clients_[client_id]->receive(message);
    }
}

inline Sequencer &Worker::sequencer_for(const AmHeader &am_header)
{
    if (last_sender_ == nullptr || last_sender_->first != am_header.sender()) {
        last_sender_ = with_reserve([&] { return &*senders_.try_emplace(am_header.sender()).first; });
    }
    return last_sender_->second[static_cast<std::size_t>(am_header.client_id)];
}

inline void Worker::receive_in_order(const AmHeader &am_header, Bytes head, Bytes tail)
{
    Sequencer &sequencer = sequencer_for(am_header);
    const std::uint64_t sequence = sequencer.widen(am_header.sequence);
    const auto client_id = static_cast<std::size_t>(am_header.client_id);
    Client *client = clients_[client_id];
    const auto hand_on = [&](Bytes message) { deliver(client_id, message); };
    if (head.empty()) {
        sequencer.accept(sequence, tail, hand_on);
    } else if (sequencer.is_only_next(sequence) && client != nullptr && client->try_receive(head, tail)) {
        sequencer.skip();
    } else {
        sequencer.accept(sequence, joined(head, tail), hand_on);
    }
}

ucs_status_t Worker::on_active_message(void *worker, const void *header, std::size_t header_size, void *data,
                                       std::size_t size, const ucp_am_recv_param_t *attributes) noexcept
{
    // nbx sends neither a short header nor a rendezvous to this handler, so such a message is dropped.
    if (header_size < sizeof(AmHeader) || (attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0) {
        return UCS_OK;
    }
    auto &self = *static_cast<Worker *>(worker);
    const auto am_header = load<AmHeader>(header);
    if (static_cast<std::size_t>(am_header.client_id) >= max_clients) {
        return UCS_OK;
    }
    try {
        self.receive_in_order(
            am_header, Bytes{static_cast<const std::byte *>(header), header_size}.subspan(sizeof am_header),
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
    MemoryReserve::spend(); // reporting the failure to the peers takes memory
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
