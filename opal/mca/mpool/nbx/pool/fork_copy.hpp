// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/shm/heap.hpp"

#include <vector>

namespace nbx::mpool {

// What a child of fork() gets in place of a shared heap, which it does not inherit. The child's stores never
// reach the parent.
//
// The parent makes this before it forks, so that the child sees the memory as it was at that moment. But
// copying a large heap could exhaust the host for a child that only calls exec. Such a heap is mapped
// privately instead: the child then sees the parent's later stores, in the pages that it has not written
// itself.
class ForkCopy {
public:
    static constexpr std::uint64_t max_copied_bytes = std::uint64_t{256} << 20;

    ForkCopy(SharedHeap &heap, const HeapFile &file);

    // In the child: moves the copies to where the heap was.
    void install() noexcept;

private:
    struct Unmap {
        std::size_t size;
        void operator()(std::byte *start) const noexcept;
    };

    struct Chunk {
        SharedHeap::Mapping original;
        std::unique_ptr<std::byte, Unmap> copy; // null if it was not copied
    };

    const HeapFile &file_;
    std::vector<Chunk> chunks_;
};

} // namespace nbx::mpool
