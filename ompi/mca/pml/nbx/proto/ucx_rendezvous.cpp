// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/proto/ucx_rendezvous.hpp"

namespace nbx::pml {
namespace {

constexpr unsigned handler_id = UcpWorker::am_id + 1;

// UCX finds out by itself which kind of device it is.
ucp_request_param_t with_callback(const Buffer &buffer, void *user_data) noexcept
{
    ucp_request_param_t parameters{};
    parameters.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.memory_type = buffer.is_on_device ? UCS_MEMORY_TYPE_UNKNOWN : UCS_MEMORY_TYPE_HOST;
    parameters.user_data = user_data;
    return parameters;
}

} // namespace

std::optional<Reason> UcxRendezvous::listen()
{
    if (const ucs_status_t status = set_message_handler(worker_.get(), handler_id, on_descriptor, this);
        status != UCS_OK) {
        return Reason{Cause::ucx_failed, "setting a worker's message handler", ucs_status_string(status)};
    }
    return std::nullopt;
}

bool UcxRendezvous::knows_devices() const noexcept
{
    ucp_context_attr_t attributes{};
    attributes.field_mask = UCP_ATTR_FIELD_MEMORY_TYPES;
    return ucp_context_query(context_.get(), &attributes) == UCS_OK &&
           attributes.memory_types != std::uint64_t{1} << UCS_MEMORY_TYPE_HOST;
}

void UcxRendezvous::send(ucp_ep_h endpoint, Send &send, const Buffer &buffer) noexcept
{
    assert(worker_.is_locked() && (is_one_block(buffer) || is_device_block(buffer)));
    ucp_request_param_t parameters = with_callback(buffer, &send);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_AM_SEND_FLAG_RNDV;
    parameters.cb.send = [](void *request, ucs_status_t status, void *user_data) {
        ucp_request_free(request);
        auto &ended = *static_cast<Send *>(user_data);
        ended.is_with_ucx = false;
        ended.on_end(ended, status);
    };
    void *request = ucp_am_send_nbx(endpoint, handler_id, &send.send_id, sizeof send.send_id, buffer.base,
                                    buffer.size, &parameters);
    // It ends at once only if this process is the receiver, and has asked for it.
    send.is_with_ucx = request != nullptr;
    if (UCS_PTR_IS_ERR(request)) {
        worker_.fail("sending a long message", UCS_PTR_STATUS(request));
    }
}

UcxRendezvous::PendingReceive &UcxRendezvous::find_or_add(const wire::SendId &send_id)
{
    return pending_.try_emplace(send_id, PendingReceive{this, send_id}).first->second;
}

void UcxRendezvous::decide(const wire::SendId &send_id, Operation *receive)
{
    assert(worker_.is_locked());
    PendingReceive &pending = find_or_add(send_id);
    pending.is_decided = true;
    pending.receive = receive;
    if (pending.descriptor == nullptr) {
        return;
    }
    if (receive == nullptr) {
        ucp_am_data_release(worker_.get(), pending.descriptor);
        end(pending, UCS_OK);
    } else {
        begin(pending);
    }
}

ucs_status_t UcxRendezvous::on_descriptor(void *self, const void *header, std::size_t header_size,
                                          void *descriptor, std::size_t size,
                                          const ucp_am_recv_param_t *attributes) noexcept
{
    auto &rendezvous = *static_cast<UcxRendezvous *>(self);
    if (header_size != sizeof(wire::SendId) || (attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
        return UCS_OK;
    }
    try {
        PendingReceive &pending = rendezvous.find_or_add(load<wire::SendId>(header));
        pending.descriptor = descriptor;
        pending.size = size;
        if (!pending.is_decided) {
            return UCS_INPROGRESS;
        }
        // If this handler returns UCS_OK without starting to receive, UCX declines the rendezvous.
        if (pending.receive == nullptr) {
            rendezvous.end(pending, UCS_OK);
        } else {
            rendezvous.begin(pending);
        }
    } catch (const std::bad_alloc &) {
        rendezvous.worker_.fail("handling a message", UCS_ERR_NO_MEMORY);
    }
    return UCS_OK;
}

void UcxRendezvous::begin(PendingReceive &pending) noexcept
{
    const Buffer &buffer = pending.receive->buffer;
    if (pending.size > buffer.size) {
        end(pending, UCS_ERR_MESSAGE_TRUNCATED); // the RTS gave another size
        return;
    }
    ucp_request_param_t parameters = with_callback(buffer, &pending);
    parameters.cb.recv_am = [](void *request, ucs_status_t status, std::size_t /*size*/, void *user_data) {
        ucp_request_free(request);
        auto &ended = *static_cast<PendingReceive *>(user_data);
        ended.owner->end(ended, status);
    };
    void *request =
        ucp_am_recv_data_nbx(worker_.get(), pending.descriptor, buffer.base, pending.size, &parameters);
    if (!UCS_PTR_IS_PTR(request)) {
        end(pending, UCS_PTR_STATUS(request));
    }
}

void UcxRendezvous::end(PendingReceive &pending, ucs_status_t status) noexcept
{
    if (status != UCS_OK) {
        worker_.fail("receiving a long message", status);
    } else if (pending.receive != nullptr) {
        finished_.add(*pending.receive);
    }
    pending_.erase(wire::SendId{pending.send_id});
}

} // namespace nbx::pml
