// SPDX-License-Identifier: BSD-3-Clause
// Buffers from MPI_Alloc_mem, which a local peer can copy with no system call. A record names one by its
// position in the heap's file.
#pragma once

#include "ompi/mca/pml/nbx/base/operation.hpp"
#include "opal/mca/common/nbx/shm/program_heap.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <algorithm>
#include <array>

namespace nbx::pml {

inline std::optional<std::uint64_t> position_in_heap(const Buffer &buffer)
{
    const BlockAddress block =
        is_one_block(buffer) ? locate_in_program_heap(buffer.base, buffer.size) : BlockAddress{};
    return block ? std::optional{block.extent.start + block.offset} : std::nullopt;
}

// The parts of one peer's heap that its latest buffers lay in. Programs reuse their buffers, and mapping one
// costs more than copying it.
class MappedBuffers {
public:
    // Null if it fails. The buffer stays mapped until the next call.
    std::byte *map(SharedHeapView &heap, std::uint64_t position, std::uint64_t size)
    {
        constexpr std::uint64_t unit = 4 * SharedHeap::chunk_unit;
        auto *part = std::find_if(parts_.begin(), parts_.end(), [&](const Part &one) {
            return BlockAddress{one.extent, position - one.extent.start}.has_room_for(size);
        });
        if (part == parts_.end()) {
            const Extent extent{position - position % unit, round_up(position % unit + size, unit)};
            auto mapping = heap.map({extent, 0});
            if (!mapping) {
                return nullptr;
            }
            *--part = {extent, std::move(*mapping)};
        }
        std::rotate(parts_.begin(), part, part + 1);
        return parts_.front().mapping.get() + (position - parts_.front().extent.start);
    }

private:
    struct Part {
        Extent extent;
        SharedBytes mapping;
    };

    std::array<Part, 4> parts_; // the most recently used first
};

} // namespace nbx::pml
