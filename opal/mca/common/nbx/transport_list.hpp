// SPDX-License-Identifier: BSD-3-Clause
// Lists of transports in the form of UCX_TLS: "tcp,sm", "^ib" or "all".
#pragma once

#include "opal/mca/common/nbx/context.hpp"
#include "opal/mca/common/nbx/spelling.hpp"

namespace nbx {

struct TransportList {
    bool negated = true;
    Names names;

    // As typed. "all", "any" and an empty list allow everything.
    static TransportList parse(std::string_view typed);
    // As UCX takes it.
    std::string text() const;

    // These two know the aliases for shared memory only.
    bool allows(std::string_view transport) const;
    void forbid(const std::string &transport);
};

// The transports and aliases of the UCX releases that we know, with or without their hardware.
const Names &known_transport_names();

// "self, tcp (lo, eth0), sysv"
std::string name_transports(std::span<const Transport> transports);

} // namespace nbx
