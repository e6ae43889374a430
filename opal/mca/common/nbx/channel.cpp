// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/channel.hpp"

#include "opal/mca/common/nbx/doorbell.hpp"
#include "opal/mca/common/nbx/ucx_log.hpp"
#include "opal/mca/common/nbx/worker.hpp"

namespace nbx {
namespace {

// No peer error handling: asking for it makes UCX drop its shared-memory transports.
Result<ucp_ep_h> connect(ucp_worker_h worker, const Blob &address, const Peer &peer)
{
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

constinit const ucp_request_param_t Channel::on_the_spot = [] {
    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    return parameters;
}();

Channel::Channel(Worker &worker, const Peer &peer, std::uint32_t index, SharedBytes mailbox) noexcept
    : worker_{worker}, sender_{worker.id()}, mailbox_{std::move(mailbox)}, peer_{peer}, index_{index}
{
}

Result<ucp_ep_h> Channel::endpoint()
{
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

void Channel::send(MessagePtr message, Bytes tail)
{
    if (backlog_.empty() && uses_mailbox() && post(*message, tail)) [[likely]] {
        return;
    }
    message->append(tail);
    if (backlog_.empty() && !uses_mailbox() && endpoint_ != nullptr) {
        send_active_message(std::move(message));
        return;
    }
    // The mailbox is full, or there is no endpoint and we may be inside a callback.
    if (backlog_.empty()) {
        worker_.note_backlog(*this);
    }
    backlog_.push_back(std::move(message));
}

bool Channel::retry_backlog()
{
    if (uses_mailbox()) {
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
    return mailbox().try_post(message.service(), message.bytes(), tail, taken_hint_);
}

void Channel::send_active_message(MessagePtr message) noexcept
{
    const Bytes data = message->bytes();
    send_active_message(std::move(message), 0, data);
}

void Channel::send_active_message(MessagePtr message, std::size_t head_size, Bytes data) noexcept
{
    static_assert(sizeof(Envelope) <= sizeof(Message::envelope));
    const auto service = static_cast<std::size_t>(message->service());
    store(message->envelope.data(), Envelope{sender_, next_sequences_[service]++, service});
    message->sender_ = this;

    ucp_request_param_t parameters{};
    parameters.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                              UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.flags = UCP_AM_SEND_FLAG_EAGER;
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    parameters.cb.send = active_message_sent;
    parameters.user_data = message.get();
    void *request = ucp_am_send_nbx(endpoint_, Envelope::handler_id, message->envelope.data(),
                                    sizeof(Envelope) + head_size, data.data(), data.size(), &parameters);
    if (UCS_PTR_IS_ERR(request)) {
        --next_sequences_[service]; // or the receiver would hold back all later messages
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

// A ring that fails is not an error: the peer still serves at its next MPI call.
void Channel::ring(std::chrono::steady_clock::time_point now, std::chrono::microseconds least_gap)
{
    if (peer_.doorbell_address.empty() || now - last_ring_ < least_gap) {
        return;
    }
    last_ring_ = now;
    if (peer_.is_neighbour() && LocalSocket::wake(peer_.socket)) {
        return;
    }
    if (doorbell_ == nullptr) {
        const auto connected = connect(worker_.get(), peer_.doorbell_address, peer_);
        if (!connected) {
            return;
        }
        doorbell_ = *connected;
    }
    Doorbell::ring(doorbell_);
}

void Channel::close(std::vector<RequestHandle> &closing)
{
    for (ucp_ep_h *endpoint : {&endpoint_, &doorbell_}) {
        const ucp_request_param_t graceful{};
        void *request = *endpoint == nullptr ? nullptr : ucp_ep_close_nbx(*endpoint, &graceful);
        *endpoint = nullptr;
        if (UCS_PTR_IS_PTR(request)) {
            closing.emplace_back(request);
        }
    }
}

} // namespace nbx
