// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/base/operation.hpp"
#include "ompi/mca/pml/nbx/wire/records.hpp"
#include "opal/mca/common/nbx/transport/worker.hpp"

#include <map>

namespace nbx::pml {

// Moves contiguous messages by UCX's rendezvous for active messages, which needs no copy where there is RDMA.
// The sender starts the rendezvous along with our RTS, and the two may arrive in either order. UCX's
// callbacks may run on the progress thread.
class UcxRendezvous {
public:
    // Must not move while `is_with_ucx`. If that is true after send(), `on_end` is called when it turns
    // false.
    struct Send {
        wire::SendId send_id{};
        bool is_with_ucx = false;
        void (*on_end)(Send &send, ucs_status_t status) noexcept = nullptr;
    };

    UcxRendezvous(const Context &context, Worker &worker, FinishedOperations &done) noexcept
        : context_{context}, worker_{worker}, finished_{done}
    {
    }

    std::optional<Reason> listen();
    // Whether the buffer is one block on a device, and UCX has been built with support for devices.
    bool takes_device(const Buffer &buffer) const noexcept
    {
        return is_device_block(buffer) && knows_devices();
    }
    void send(ucp_ep_h endpoint, Send &send, const Buffer &buffer) noexcept;

    // The receiver must call one of these for each RTS that proposes this protocol. Either one ends the
    // sender's rendezvous, and the sender cannot tell which it was.
    void receive(const wire::SendId &send_id, Operation &receive) { decide(send_id, &receive); }
    void decline(const wire::SendId &send_id) { decide(send_id, nullptr); }

private:
    // Made by whichever comes first: UCX's descriptor of the data, or our decision on what to do with it.
    struct PendingReceive {
        UcxRendezvous *owner = nullptr;
        wire::SendId send_id{};
        void *descriptor = nullptr;
        std::size_t size = 0;
        bool is_decided = false;
        Operation *receive = nullptr; // null to decline
    };

    bool knows_devices() const noexcept;
    PendingReceive &find_or_add(const wire::SendId &send_id);
    void decide(const wire::SendId &send_id, Operation *receive);
    void begin(PendingReceive &pending) noexcept;
    void end(PendingReceive &pending, ucs_status_t status) noexcept;
    static ucs_status_t on_descriptor(void *self, const void *header, std::size_t header_size,
                                      void *descriptor, std::size_t size,
                                      const ucp_am_recv_param_t *attributes) noexcept;

    const Context &context_;
    Worker &worker_;
    FinishedOperations &finished_;
    std::map<wire::SendId, PendingReceive> pending_;
};

} // namespace nbx::pml
