// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <cstddef>
#include <cstring>

namespace nbx {

// Copies `count` blocks of `length` bytes.
void copy_blocks(std::byte *to, std::ptrdiff_t to_stride, const std::byte *from, std::ptrdiff_t from_stride,
                 std::size_t length, std::size_t count) noexcept;

// For the sizes of scalars, a constant length lets the compiler copy inline instead of calling memmove.
inline void copy_bytes(void *to, const void *from, std::size_t bytes) noexcept
{
    if (bytes == 8) {
        std::memmove(to, from, 8);
    } else if (bytes == 4) {
        std::memmove(to, from, 4);
    } else {
        std::memmove(to, from, bytes);
    }
}

} // namespace nbx
