// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/channel.hpp"

#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/transport/worker.hpp"
#include "opal/mca/common/nbx/ucx/log.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

namespace nbx {
namespace {

// We do not ask for peer error handling, because UCX would then drop its shared-memory transports.
Result<ucp_ep_h> connect(ucp_worker_h worker, const Blob &address, const Peer &peer)
{
    if (worker == nullptr) {
        return Reason{Cause::no_shared_memory, "connecting to a process on " + peer.host_name,
                      "its queue is not mapped"};
    }
    const LogCapture log;
    ucp_ep_params_t parameters{};
    parameters.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
    parameters.address = reinterpret_cast<const ucp_address_t *>(address.data());
    ucp_ep_h endpoint = nullptr;
    if (const ucs_status_t status = ucp_ep_create(worker, &parameters, &endpoint); status != UCS_OK) {
        const Cause cause = status == UCS_ERR_UNREACHABLE ? Cause::unreachable : Cause::ucx_failed;
        return log.failure(cause, "connecting to a process on " + peer.host_name, status);
    }
    return endpoint;
}

} // namespace

constinit const ucp_request_param_t Channel::immediate_only = [] {
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    return parameters;
}();

Channel::Channel(Worker &worker, const Peer &peer, std::uint32_t index, SharedBytes queue) noexcept
    : worker_{worker}, sender_{worker.id()}, queue_{std::move(queue)},
      shm_sender_{reinterpret_cast<ShmQueue *>(queue_.get())}, peer_{peer}, index_{index}
{
}

Result<ucp_ep_h> Channel::endpoint()
{
    assert(worker_.is_locked());
    if (endpoint_ == nullptr) {
        auto connected = connect(worker_.get(), peer_.worker_addresses[index_], peer_);
        if (!connected) {
            return connected;
        }
        endpoint_ = *connected;
        worker_.expect_ucx_traffic();
    }
    return endpoint_;
}

// UCX has no call that returns an endpoint's lanes.
bool Channel::has_atomic_lane()
{
    if (!has_atomic_lane_) {
        const auto connected = endpoint();
        const auto lanes = connected
                               ? printed_by("listing an endpoint's lanes",
                                            [&](std::FILE *stream) { ucp_ep_print_info(*connected, stream); })
                               : connected.reason();
        has_atomic_lane_ = lanes && mentions(*lanes, " amo#");
    }
    return *has_atomic_lane_;
}

void Channel::send(MessagePtr message, Bytes tail)
{
    assert(worker_.is_locked());
    assert(tail.size() <= message->room());
    if (backlog_.empty() && uses_shm_queue() && post(*message, tail)) [[likely]] {
        return;
    }
    message->append(tail);
    if (backlog_.empty() && !uses_shm_queue() && endpoint_ != nullptr) {
        send_active_message(std::move(message));
        return;
    }
    // The peer's queue is full, or there is no endpoint yet, which a UCX callback may not create.
    if (backlog_.empty()) {
        worker_.note_backlog(*this);
    }
    backlog_.push_back(std::move(message));
}

bool Channel::retry_backlog()
{
    if (uses_shm_queue()) {
        while (!backlog_.empty() && post(*backlog_.front(), {})) {
            backlog_.pop_front();
        }
        return backlog_.empty();
    }
    if (const auto connected = endpoint(); !connected) {
        worker_.fail(connected.reason());
        backlog_.clear();
    }
    for (; !backlog_.empty(); backlog_.pop_front()) {
        send_active_message(std::move(backlog_.front()));
    }
    return true;
}

bool Channel::post(const Message &message, Bytes tail) noexcept
{
    return shm_sender_.try_post(message.client_id(), message.bytes(), tail);
}

void Channel::send_active_message(MessagePtr message) noexcept
{
    const Bytes data = message->bytes();
    send_active_message(std::move(message), 0, data);
}

void Channel::send_active_message(MessagePtr message, std::size_t head_size, Bytes data) noexcept
{
    assert(worker_.is_locked() && endpoint_ != nullptr);
    static_assert(sizeof(AmHeader) <= sizeof(Message::am_header));
    const auto client_id = static_cast<std::size_t>(message->client_id());
    store(message->am_header.data(),
          AmHeader::from(sender_, next_sequences_[client_id]++, message->client_id()));
    message->sender_ = this;

    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                              UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    // A program's buffer is seldom registered, and its send should not wait for the other card's ack.
    parameters.op_attr_mask |= head_size != 0 && !peer_.is_across_tcp() ? UCP_OP_ATTR_FLAG_FAST_CMPL : 0;
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    parameters.cb.send = active_message_sent;
    parameters.user_data = message.get();
    void *request = ucp_am_send_nbx(endpoint_, UcpWorker::am_id, message->am_header.data(),
                                    sizeof(AmHeader) + head_size, data.data(), data.size(), &parameters);
    if (UCS_PTR_IS_ERR(request)) {
        --next_sequences_[client_id]; // or the receiver would hold back all later messages
        worker_.fail("sending a message", UCS_PTR_STATUS(request));
    } else if (request != nullptr) {
        ++in_ucx_;
        static_cast<void>(message.release()); // active_message_sent takes it back
    }
    worker_.expect_ucx_traffic();
}

void Channel::active_message_sent(void *request, ucs_status_t status, void *message) noexcept
{
    const MessagePtr sent{static_cast<Message *>(message)};
    auto &channel = *static_cast<Channel *>(sent->sender_);
    --channel.in_ucx_;
    if (status != UCS_OK) {
        channel.worker_.fail("sending a message", status);
    }
    ucp_request_free(request);
}

// A wake-up that fails is not an error: the peer still handles our messages at its next MPI call.
void Channel::wake(std::chrono::steady_clock::time_point now, std::chrono::microseconds min_gap,
                   std::chrono::steady_clock::duration silence)
{
    if (now - last_wakeup_ < min_gap) {
        return;
    }
    last_wakeup_ = now;
    if (wake_by_datagram(silence) || peer_.wakeup_address.empty()) {
        return;
    }
    if (wakeup_ == nullptr) {
        const auto connected = connect(worker_.get(), peer_.wakeup_address, peer_);
        if (!connected) {
            return;
        }
        wakeup_ = *connected;
    }
    UcpWorker::send_empty_message(wakeup_);
}

void Channel::wake_if_asleep(std::chrono::steady_clock::time_point asleep_from)
{
    if (const auto now = std::chrono::steady_clock::now(); now >= asleep_from) {
        asleep_from_.reset();
        // Where ranks share cores, the peer's program more likely waits for one, which its thread would only
        // take.
        if (!nbx_ranks_outnumber_cores()) {
            wake(now, {}, {});
        }
    }
}

// False if the wake-up must go through UCX. That is faster on RDMA, and also passes a firewall that drops our
// datagrams.
bool Channel::wake_by_datagram(std::chrono::steady_clock::duration silence) noexcept
{
    constexpr std::chrono::milliseconds time_to_wake{1};
    constexpr unsigned max_unanswered = 12;
    if (wake_local_peer()) {
        return true;
    }
    unanswered_datagrams_ += silence > time_to_wake ? 1 : 0;
    const bool prefers_ucx = peer_.native_rma || wakeup_ != nullptr || unanswered_datagrams_ > max_unanswered;
    const WakeupSocket *socket = worker_.wakeup_socket();
    return (!prefers_ucx || peer_.wakeup_address.empty()) && socket != nullptr &&
           socket->wake(peer_.wakeup_socket);
}

// UCX goes on closing the endpoints after their requests have been freed.
void Channel::rest()
{
    assert(worker_.is_locked());
    if (holders_ != 0 || is_resting_ || !drained()) {
        return;
    }
    is_resting_ = true;
    std::vector<RequestHandle> closing;
    close(closing);
    worker_.expect_ucx_traffic();
    if (peer_.is_local()) {
        peer_.memory->drop_unused_chunks();
    }
}

void Channel::resume(SharedBytes queue) noexcept
{
    is_resting_ = false;
    queue_ = std::move(queue);
    shm_sender_ = ShmSender{reinterpret_cast<ShmQueue *>(queue_.get())};
}

void Channel::close(std::vector<RequestHandle> &closing)
{
    shm_sender_.leave();
    queue_.reset();
    for (ucp_ep_h *endpoint : {&endpoint_, &wakeup_}) {
        const ucp_request_param_t graceful{};
        void *request = *endpoint == nullptr ? nullptr : ucp_ep_close_nbx(*endpoint, &graceful);
        *endpoint = nullptr;
        if (UCS_PTR_IS_PTR(request)) {
            closing.emplace_back(request);
        }
    }
}

} // namespace nbx
