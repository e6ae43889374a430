// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/memory/control_block.hpp"
#include "ompi/mca/osc/nbx/proto/select.hpp"
#include "ompi/mca/osc/nbx/wire/am_endpoint.hpp"

namespace nbx::osc {

// What we know of one rank of a window. It is fixed at first contact, so any thread may read it without the
// worker lock.
struct PeerInfo {
    bool is_mapped() const noexcept { return protocols.is_mapped; }
    // The offset of a block in the window, if the block lies in `region` and is not empty.
    bool locate(const Span &region, std::ptrdiff_t displacement, std::size_t bytes,
                Address &offset) const noexcept
    {
        std::int64_t scaled = 0;
        const bool overflows = __builtin_mul_overflow(displacement, disp_unit, &scaled);
        offset = static_cast<Address>(scaled);
        return !overflows && region.contains(offset, bytes);
    }

    AmEndpoint am;
    int rank;
    Span extent; // of its window, by offset; empty in a dynamic one
    std::int64_t disp_unit;
    Address remote_base;
    Address mapped_base = 0;
    ControlBlock *control = nullptr; // if we have mapped it
    StripedLock *stripes = nullptr;  // in it, if all of our accumulates are stores under this lock
    ProtocolTable protocols{};
    bool is_loadable = false;         // the program may load and store there, unseen by us
    bool has_network_atomics = false; // which says what its accumulate lock is
    SharedBytes control_mapping{};
    SharedBytes memory_mapping{};
};

} // namespace nbx::osc
