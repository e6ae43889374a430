// SPDX-License-Identifier: BSD-3-Clause
// Which protocol an operation takes. The fast paths in api/ only read the table that is made here.
#pragma once

#include "ompi/mca/osc/nbx/base/types.h"
#include "ompi/mca/osc/nbx/memory/region_map.hpp"

namespace nbx::osc {

enum class Protocol : std::uint8_t {
    shm,    // loads and stores on the target's mapped memory
    cma,    // a cross-memory copy, or a long copy that the target shares with us
    am,     // records in active messages, which the target executes
    rma,    // ucp_put_nbx and ucp_get_nbx
    amo,    // ucp_atomic_op_nbx
    rmw,    // a get, the reduction here and a put, under the card's side of the accumulate lock
    staged, // a buffer on a device, copied through the host and then issued again
};

// How we can reach a target.
struct Reachability {
    bool allows_shortcuts = false; // osc_nbx_shortcuts is on, and the memory is on no device
    bool is_self = false;
    bool is_mapped = false; // both its memory and its control block
    bool has_shm_queue = false;
    bool has_native_rma = false; // on both sides
    bool uses_ucx_atomics = false;
    bool has_network_atomics = false;
};

// The choices for one target, made at first contact. Sizes are in bytes.
struct ProtocolTable {
    static constexpr std::size_t never = SIZE_MAX;

    ProtocolTable() = default;
    ProtocolTable(const Reachability &target, const nbx_parameters_t &parameters) noexcept;

    // For the fast path of a contiguous put or get. If the protocol cannot start at once, that path falls
    // back on select_protocol.
    Protocol for_block(std::size_t bytes) const noexcept
    {
        if (bytes >= min_fast_rma) {
            return Protocol::rma;
        }
        if (bytes >= min_cma) [[unlikely]] {
            return Protocol::cma;
        }
        return is_mapped ? Protocol::shm : Protocol::am;
    }

    std::size_t min_fast_rma = 1; // from here on, rma is better than all others
    std::size_t min_cma = never;  // from here on, cma is better than shm, am and rma
    std::size_t min_rma = 1;      // from here on, rma is better than am
    bool is_mapped = false;
    Protocol for_atomics = Protocol::am; // rmw leaves the choice between it and am to each operation
};

// One core copies mapped memory so fast that the target's help pays only for longer copies than otherwise.
inline std::size_t min_mapped_split_copy(const nbx_parameters_t &parameters) noexcept
{
    return parameters.min_split_copy > SIZE_MAX / 4 ? SIZE_MAX : 4 * parameters.min_split_copy;
}

// The same choices in words, for verbose output.
const char *describe_protocols(const Reachability &target) noexcept;

class OriginState;
struct Transfer;

// For any operation, whose bytes at the target lie in `span`.
Protocol select_protocol(OriginState &outgoing, const Transfer &transfer, const Span &span) noexcept;
// For each element of an operation that takes Protocol::amo.
Protocol select_protocol_for_element(OriginState &outgoing, const Span &element) noexcept;

} // namespace nbx::osc
