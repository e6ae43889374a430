// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/shm/file_address.hpp"

#include <array>

namespace nbx {

// The Unix datagram socket at which local peers wake a process's progress thread, or ask it for the shared
// heap's file where /proc/PID/fd is closed to them, as between containers. Its name is abstract, so it leaves
// nothing in a file system, but any user can send to it. So it accepts only datagrams that come from its own
// user and contain its secret, which only the job's ranks learn.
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

    // Sends `file` to the peers that have asked, and returns whether a wake-up has arrived. Never waits.
    bool serve(const Descriptor &file) const noexcept;

    // False if the socket cannot be reached, as from another network namespace. Never waits.
    static bool wake(const Address &address) noexcept;
    // The same test, but it sends nothing.
    static bool is_reachable(const Address &address) noexcept;
    static Result<Descriptor> request_file(const Address &address);
    // The thread that serves this socket calls this once. It then goes on serving while it waits for a file
    // itself, or two such threads could wait for each other.
    void serve_while_requesting(const Descriptor &file) const noexcept;

private:
    Descriptor socket_;
    Address address_;
};

} // namespace nbx
