// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/comm.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

namespace nbx::osc {

// What a rank wants of a shared window.
struct Share {
    std::uint64_t size = 0;
    std::uint64_t alignment = 1;
    std::uint64_t may_be_apart = 0; // alloc_shared_noncontig
};

// The one block that holds all ranks' memory.
struct SharedSegment {
    Block block; // only at the rank that allocated it
    SharedBytes start;
    std::uint64_t own_offset = 0;
};

// Collective, also when it fails on this rank.
Result<SharedSegment> make_shared_segment(Comm &comm, Runtime &runtime, const Share &share);

} // namespace nbx::osc
