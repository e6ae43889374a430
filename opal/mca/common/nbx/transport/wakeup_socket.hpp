// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/config/transports.hpp"
#include "opal/mca/common/nbx/util/descriptor.hpp"

#include <cstdint>
#include <span>

namespace nbx {

// The UDP socket at which peers across TCP wake a process's progress thread, and from which it wakes theirs.
// Unlike a UCX endpoint, it costs nothing for each peer. A datagram carries only a token that the job's ranks
// learn from each other.
class WakeupSocket {
public:
    struct Address {
        std::uint64_t token = 0;
        std::uint32_t host = 0; // IPv4; both in network byte order
        std::uint32_t port = 0;

        explicit operator bool() const noexcept { return port != 0; }
    };

    // Listens on the first of UCX's TCP devices that has an IPv4 address and leads off the host. Without one,
    // the address is empty.
    static WakeupSocket open(std::span<const Transport> transports);

    const Address &address() const noexcept { return address_; }
    int get() const noexcept { return socket_.get(); }

    // Neither of these waits. A datagram may be lost, so a peer that stays silent must be woken again.
    bool was_woken() const noexcept;
    bool wake(const Address &peer) const noexcept;

private:
    Descriptor socket_;
    Address address_;
};

} // namespace nbx
