// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/ucx_rendezvous.hpp"

namespace nbx::pml {
namespace {

constexpr unsigned handler_id = Envelope::handler_id + 1;

ucp_request_param_t host_memory_with_callback(void *user_data) noexcept
{
    ucp_request_param_t parameters{};
    parameters.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    parameters.memory_type = UCS_MEMORY_TYPE_HOST;
    parameters.user_data = user_data;
    return parameters;
}

} // namespace

std::optional<Reason> UcxRendezvous::listen()
{
    if (const ucs_status_t status = set_message_handler(worker_.get(), handler_id, on_arrival, this);
        status != UCS_OK) {
        return Reason{Cause::ucx_failed, "setting a worker's message handler", ucs_status_string(status)};
    }
    return std::nullopt;
}

void UcxRendezvous::send(ucp_ep_h endpoint, Send &send, const Buffer &buffer) noexcept
{
    ucp_request_param_t parameters = host_memory_with_callback(&send);
    parameters.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    parameters.flags = UCP_AM_SEND_FLAG_RNDV;
    parameters.cb.send = [](void *request, ucs_status_t status, void *user_data) {
        ucp_request_free(request);
        auto &ended = *static_cast<Send *>(user_data);
        ended.is_with_ucx = false;
        ended.on_end(ended, status);
    };
    void *request = ucp_am_send_nbx(endpoint, handler_id, &send.ticket, sizeof send.ticket, buffer.base,
                                    buffer.size, &parameters);
    // A rendezvous waits for the receiver, so it cannot have ended well yet.
    send.is_with_ucx = true;
    if (!UCS_PTR_IS_PTR(request)) {
        worker_.fail("sending a long message", UCS_PTR_STATUS(request));
    }
}

UcxRendezvous::Meeting &UcxRendezvous::meeting(const wire::Ticket &ticket)
{
    return meetings_.try_emplace(ticket, Meeting{this, ticket}).first->second;
}

void UcxRendezvous::want(const wire::Ticket &ticket, Operation *receive)
{
    Meeting &wanted = meeting(ticket);
    wanted.is_decided = true;
    wanted.receive = receive;
    if (wanted.descriptor == nullptr) {
        return;
    }
    if (receive == nullptr) {
        ucp_am_data_release(worker_.get(), wanted.descriptor);
        end(wanted, UCS_OK);
    } else {
        begin(wanted);
    }
}

ucs_status_t UcxRendezvous::on_arrival(void *self, const void *header, std::size_t header_size,
                                       void *descriptor, std::size_t size,
                                       const ucp_am_recv_param_t *attributes) noexcept
{
    auto &rendezvous = *static_cast<UcxRendezvous *>(self);
    if (header_size != sizeof(wire::Ticket) || (attributes->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) == 0) {
        return UCS_OK;
    }
    try {
        Meeting &arrived = rendezvous.meeting(load<wire::Ticket>(header));
        arrived.descriptor = descriptor;
        arrived.size = size;
        if (!arrived.is_decided) {
            return UCS_INPROGRESS;
        }
        // UCX declines a rendezvous that its handler has not begun.
        if (arrived.receive == nullptr) {
            rendezvous.end(arrived, UCS_OK);
        } else {
            rendezvous.begin(arrived);
        }
    } catch (const std::bad_alloc &) {
        rendezvous.worker_.fail("handling a message", UCS_ERR_NO_MEMORY);
    }
    return UCS_OK;
}

void UcxRendezvous::begin(Meeting &meeting) noexcept
{
    const Buffer &buffer = meeting.receive->buffer;
    if (meeting.size > buffer.size) {
        end(meeting, UCS_ERR_MESSAGE_TRUNCATED); // it is not what was offered
        return;
    }
    ucp_request_param_t parameters = host_memory_with_callback(&meeting);
    parameters.cb.recv_am = [](void *request, ucs_status_t status, std::size_t /*size*/, void *user_data) {
        ucp_request_free(request);
        auto &ended = *static_cast<Meeting *>(user_data);
        ended.owner->end(ended, status);
    };
    void *request =
        ucp_am_recv_data_nbx(worker_.get(), meeting.descriptor, buffer.base, meeting.size, &parameters);
    if (!UCS_PTR_IS_PTR(request)) {
        end(meeting, UCS_PTR_STATUS(request));
    }
}

void UcxRendezvous::end(Meeting &meeting, ucs_status_t status) noexcept
{
    if (status != UCS_OK) {
        worker_.fail("receiving a long message", status);
    } else if (meeting.receive != nullptr) {
        finished_.add(*meeting.receive);
    }
    meetings_.erase(wire::Ticket{meeting.ticket});
}

} // namespace nbx::pml
