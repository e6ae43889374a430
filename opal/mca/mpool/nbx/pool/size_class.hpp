// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

namespace nbx::mpool {

// Sizes are rounded up to a class, so that any freed block fits any later one of its class. The classes are
// the multiples of 16 up to 256, and then eight for each doubling. A size that is a multiple of a power of
// two stays one.
constexpr std::size_t class_size_of(std::size_t size) noexcept
{
    const std::size_t step = std::max<std::size_t>(16, std::bit_floor(size) / 8);
    return (std::max<std::size_t>(size, 1) + step - 1) & ~(step - 1);
}

} // namespace nbx::mpool
