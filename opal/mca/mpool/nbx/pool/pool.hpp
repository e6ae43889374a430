// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/shm/heap.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <list>
#include <map>

namespace nbx::mpool {

// An allocator on top of a shared heap, for blocks of any size. The heap's own blocks are too coarse for a
// million small ones, and freeing one costs a system call. So the pool cuts them into slabs of equal blocks,
// and keeps some empty slabs. Like malloc, it does not zero what it reuses. The caller excludes other
// threads.
class Pool : Immovable {
public:
    explicit Pool(SharedHeap &heap) noexcept : heap_{heap} {}

    // Null if the heap cannot grow. `alignment` is a power of two.
    void *allocate(std::size_t size, std::size_t alignment);
    // False if the block is not from this pool.
    bool free(void *block) noexcept;
    bool owns(const void *block) noexcept { return slab_of(block) != nullptr; }

    void release_empty_slabs() noexcept { trim_to(0); }

private:
    struct Slab;
    using Slabs = std::list<Slab>;

    // A slab is in one of its class's lists, and moves between them without an allocation.
    struct SizeClass {
        Slabs with_room;
        Slabs full;
        Slabs empty; // the most recently used first
    };

    struct Slab {
        Block memory;
        std::size_t bytes;
        std::size_t block_size;
        SizeClass *size_class;
        std::size_t never_used_from = 0; // so that a page is touched only when the program needs it
        void *freed = nullptr;           // each freed block starts with the address of the next
        std::size_t used = 0;
        std::uint64_t emptied_at = 0;

        bool is_full() const noexcept { return (used + 1) * block_size > bytes; }
        void *take() noexcept;
    };

    bool add_slab(SizeClass &size_class, std::size_t block_size, std::size_t alignment);
    const Slabs::iterator *slab_of(const void *block) noexcept;
    void keep_empty(Slabs::iterator slab) noexcept;
    void trim_to(std::size_t bytes) noexcept;

    SharedHeap &heap_;
    std::map<std::pair<std::size_t, std::size_t>, SizeClass>
        classes_; // by block size and the slabs' alignment
    std::map<const std::byte *, Slabs::iterator> slabs_by_start_;
    std::size_t empty_bytes_ = 0;
    std::size_t max_empty_bytes_ = std::size_t{1} << 20;
    std::uint64_t emptied_count_ = 0;
};

} // namespace nbx::mpool
