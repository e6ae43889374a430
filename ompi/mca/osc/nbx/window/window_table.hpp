// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/wire/format.hpp"
#include "opal/mca/common/nbx/shm/host_table.hpp"
#include "opal/mca/common/nbx/transport/peer.hpp"

namespace nbx::osc {

// What a rank tells the others about its part of a new window.
struct WindowEntry {
    nbx_process_name_t process = 0;
    WindowId window;
    Address base = 0;
    std::uint64_t size = 0;
    BlockAddress control;
    BlockAddress memory; // if it is in a shared heap; in a shared window, only the offset into the segment
    Address network_control = 0; // where UCX reaches the control block
    std::int64_t disp_unit = 1;
    std::uint32_t key_size = 0; // of the memory's packed key and the control block's after it
    std::uint32_t control_key_size = 0;
    std::uint32_t worker = 0;
    std::uint32_t local_ranks = 0; // that have words after the control block
    bool offers_atomics = false;   // it asks for acc_single_intrinsic, and has what that needs
    bool may_be_device = false;    // the memory is an accelerator's, or such memory can be attached
    bool offers_network_atomics = false;
    bool failed = false;
    std::array<std::uint8_t, 4> unused{};
};

// What the ranks have told each other.
struct WindowTable {
    static HostTable::Shape shape_for(std::size_t ranks, std::size_t longest_keys) noexcept
    {
        static_assert(alignof(WindowEntry) <= HostTable::row_alignment);
        return {ranks, round_up(sizeof(WindowEntry) + longest_keys, HostTable::row_alignment)};
    }

    std::size_t size() const noexcept { return rows.size(); }
    const WindowEntry &entry(std::size_t rank) const noexcept
    {
        return *reinterpret_cast<const WindowEntry *>(rows.row(rank).data());
    }
    Bytes packed_keys(std::size_t rank) const noexcept
    {
        return rows.row(rank).subspan(sizeof(WindowEntry), entry(rank).key_size);
    }
    // How many ranks have set that flag.
    std::size_t count(bool WindowEntry::*flag) const noexcept
    {
        std::size_t ranks = 0;
        for (std::size_t rank = 0; rank < size(); ++rank) {
            ranks += entry(rank).*flag ? 1 : 0;
        }
        return ranks;
    }

    HostTable rows;               // for each rank its entry, and then its packed keys
    std::vector<int> local_ranks; // the ranks whose shared memory we can map, we among them
    bool uses_ucx_atomics = false;
};

} // namespace nbx::osc
