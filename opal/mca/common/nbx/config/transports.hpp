// SPDX-License-Identifier: BSD-3-Clause
// UCX's transports, and lists of them in the form of UCX_TLS: "tcp,sm", "^ib" or "all".
#pragma once

#include "opal/mca/common/nbx/util/spelling.hpp"

#include <span>

namespace nbx {

// One way in which a context can reach other processes, such as tcp over eth0.
struct Transport {
    std::string name;
    std::string device;

    // Whether it goes through a device that UCX_NET_DEVICES can name.
    bool is_network() const noexcept { return name == "tcp" || uses_rdma_device(); }
    bool uses_rdma_device() const noexcept;
    // Whether a put or get completes without the target's CPU.
    bool has_native_rma() const noexcept;
};

struct TransportList {
    bool negated = true;
    Names names;

    // "all", "any" and an empty list allow everything.
    static TransportList parse(std::string_view typed);
    std::string text() const;

    // Of UCX's aliases, these two expand only those for shared memory: sm, shm and mm.
    bool allows(std::string_view transport) const;
    void forbid(const std::string &transport);
};

// The transports and aliases of the UCX releases that we know, with or without their hardware.
const Names &known_transport_names();

// "self, tcp (lo, eth0), sysv"
std::string name_transports(std::span<const Transport> transports);

} // namespace nbx
