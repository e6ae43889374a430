// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/operation.hpp"
#include "ompi/mca/pml/nbx/wire.hpp"
#include "opal/mca/common/nbx/worker.hpp"

#include <map>

namespace nbx::pml {

// Long contiguous messages, moved by UCX's rendezvous, which needs no copy where there is RDMA. The sender
// begins one beside its offer, and the two arrive in either order. The callbacks may run on the helper
// thread.
class UcxRendezvous {
public:
    // Stays where it is until `is_with_ucx` has turned false and `on_end` has been called.
    struct Send {
        wire::Ticket ticket{};
        bool is_with_ucx = false;
        void (*on_end)(Send &send, ucs_status_t status) noexcept = nullptr;
    };

    UcxRendezvous(Worker &worker, Finished &finished) noexcept : worker_{worker}, finished_{finished} {}

    std::optional<Reason> listen();
    void send(ucp_ep_h endpoint, Send &send, const Buffer &buffer) noexcept;

    // One of these two must follow each offer. The sender learns that UCX is done, but not which it was.
    void receive(const wire::Ticket &ticket, Operation &receive) { want(ticket, &receive); }
    void decline(const wire::Ticket &ticket) { want(ticket, nullptr); }

private:
    struct Meeting {
        UcxRendezvous *owner = nullptr;
        wire::Ticket ticket{};
        void *descriptor = nullptr;
        std::size_t size = 0;
        bool is_decided = false;
        Operation *receive = nullptr; // null to decline
    };

    Meeting &meeting(const wire::Ticket &ticket);
    void want(const wire::Ticket &ticket, Operation *receive);
    void begin(Meeting &meeting) noexcept;
    void end(Meeting &meeting, ucs_status_t status) noexcept;
    static ucs_status_t on_arrival(void *self, const void *header, std::size_t header_size, void *descriptor,
                                   std::size_t size, const ucp_am_recv_param_t *attributes) noexcept;

    Worker &worker_;
    Finished &finished_;
    std::map<wire::Ticket, Meeting> meetings_;
};

} // namespace nbx::pml
