// SPDX-License-Identifier: BSD-3-Clause
// Moving bytes between two layouts.
#pragma once

#include "ompi/mca/osc/nbx/datatype/cursor.hpp"
#include "opal/mca/common/nbx/util/block_copy.hpp"

namespace nbx::osc {

// Copies or combines `count` blocks of `length` bytes.
using Kernel = void (*)(std::byte *to, std::ptrdiff_t to_stride, const std::byte *from,
                        std::ptrdiff_t from_stride, std::size_t length, std::size_t count) noexcept;

// Runs the kernel over the next `bytes` of both cursors, in the largest pieces that are regular on both
// sides.
void zip(Cursor &to, Cursor &from, std::uint64_t bytes, Kernel kernel = copy_blocks) noexcept;

inline void gather(std::byte *to, Cursor &from, std::uint64_t bytes) noexcept
{
    Cursor packed{to, bytes};
    zip(packed, from, bytes);
}

inline void scatter(Cursor &to, const std::byte *from, std::uint64_t bytes) noexcept
{
    Cursor packed{from, bytes};
    zip(to, packed, bytes);
}

} // namespace nbx::osc
