// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/wire/format.hpp"
#include "opal/mca/common/nbx/transport/peer.hpp"

namespace nbx::osc {

// What a rank tells the others about its part of a new window.
struct WindowEntry {
    nbx_process_name_t process = 0;
    WindowId window;
    Address base = 0;
    std::uint64_t size = 0;
    BlockAddress control;
    BlockAddress memory;         // of an allocated window; in a shared one, only the offset into the segment
    Address network_control = 0; // where UCX reaches the control block, if the rank offers network atomics
    std::int64_t disp_unit = 1;
    std::uint32_t key_size = 0; // of the memory's packed key and the control block's after it
    std::uint32_t control_key_size = 0;
    std::uint32_t worker = 0;
    std::uint32_t local_ranks = 0; // that have words after the control block
    bool offers_atomics = false;   // it asks for acc_single_intrinsic, and has what that needs
    bool may_be_device = false;    // the memory is an accelerator's, or such memory can be attached
    bool failed = false;
    std::array<std::uint8_t, 5> unused{};
};

// What the ranks have told each other.
struct WindowTable {
    std::vector<WindowEntry> entries;
    Blob packed_keys; // `key_stride` for each rank
    std::size_t key_stride = 0;
    std::vector<int> local_ranks; // the ranks whose shared memory we can map, we among them
    bool uses_ucx_atomics = false;
};

} // namespace nbx::osc
