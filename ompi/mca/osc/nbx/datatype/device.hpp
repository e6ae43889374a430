// SPDX-License-Identifier: BSD-3-Clause
// An accelerator's memory, which we never load from or store to.
#pragma once

#include "ompi/mca/osc/nbx/datatype/cursor.hpp"
#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/ucx/context.hpp"

namespace nbx::osc {

// A UCX built without support for the accelerator would take its memory for the host's.
bool ucx_reaches_devices(const Context &context) noexcept;

// As Open MPI does, we judge a buffer by its first block.
inline bool is_on_device(const Cursor &buffer) noexcept
{
    return buffer.front().length != 0 && nbx_is_device_memory(pointer_to(buffer.front().address));
}

// These copy block by block, between packed bytes on the host and a layout anywhere. False if a copy failed.
bool gather_from_device(std::byte *to, Cursor &from, std::uint64_t bytes) noexcept;
bool scatter_to_device(Cursor &to, const std::byte *from, std::uint64_t bytes) noexcept;

} // namespace nbx::osc
