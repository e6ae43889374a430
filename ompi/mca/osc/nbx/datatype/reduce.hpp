// SPDX-License-Identifier: BSD-3-Clause
// MPI's predefined operations. Open MPI's own take neither strides nor unaligned data, and are not safe to
// call on the progress thread.
#pragma once

#include "ompi/mca/osc/nbx/datatype/copy.hpp"

#include <array>

namespace nbx::osc {

using Reduction = nbx_reduction_t;

struct ElementTraits {
    std::size_t size = 1; // of the data alone, without a pair's padding
    bool is_pair = false;
    bool is_integer = false;
    std::array<Kernel, NBX_OP_COUNT> kernels{}; // null where MPI does not define the operation
};

inline constexpr std::size_t max_element_size = 32;

// With the kernels that suit this processor.
extern const std::array<ElementTraits, NBX_ELEMENT_COUNT> element_traits;

inline const ElementTraits &traits_of(Reduction reduction) noexcept
{
    return element_traits[reduction.element];
}

inline Kernel kernel_for(Reduction reduction) noexcept
{
    return traits_of(reduction).kernels[reduction.op];
}

inline bool is_defined(Reduction reduction) noexcept
{
    return reduction.op < NBX_OP_COUNT && reduction.element < NBX_ELEMENT_COUNT &&
           kernel_for(reduction) != nullptr;
}

// Combines the next `bytes` of `source`, which are whole elements, into `target`.
void reduce(Reduction reduction, Cursor &target, Cursor &source, std::uint64_t bytes);

inline void compare_and_swap(std::byte *target, const void *source, const void *compare, void *result,
                             std::size_t bytes) noexcept
{
    std::array<std::byte, max_element_size> old; // NOLINT(*-member-init): `result` may be `compare`
    copy_bytes(old.data(), target, bytes);
    if (bytes == 8 ? std::memcmp(old.data(), compare, 8) == 0
                   : std::memcmp(old.data(), compare, bytes) == 0) {
        copy_bytes(target, source, bytes);
    }
    copy_bytes(result, old.data(), bytes);
}

} // namespace nbx::osc
