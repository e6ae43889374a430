// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/descriptor.hpp"

#include <array>

namespace nbx {

// The Unix datagram socket at which this host's other ranks wake a process's helper thread, or ask it for the
// shared-memory file. That works where /proc/PID/fd is closed, as between containers. The socket has an
// abstract name, so it leaves nothing in a file system, but any user can send to it. So it heeds only
// datagrams that come from its own user and carry its secret, which only the job's ranks learn.
class LocalSocket {
public:
    using Random = std::array<std::uint64_t, 2>;

    struct Address {
        Random name{};
        Random secret{};

        explicit operator bool() const noexcept { return name != Random{}; }
    };

    static Result<LocalSocket> open();

    const Address &address() const noexcept { return address_; }
    int get() const noexcept { return socket_.get(); }

    // Gives `file` to those who have asked for it, and returns whether anyone has sent a wake-up. Never
    // waits.
    bool serve(const Descriptor &file) const noexcept;

    // False if the socket cannot be reached, as from another network namespace. Never waits.
    static bool wake(const Address &address) noexcept;
    static Result<Descriptor> request_file(const Address &address);

private:
    Descriptor socket_;
    Address address_;
};

} // namespace nbx
