// SPDX-License-Identifier: BSD-3-Clause
// The shared heap: the memory that a process shares with its local peers. All of it lies in one anonymous
// file.
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/shm/file_address.hpp"
#include "opal/mca/common/nbx/shm/free_ranges.hpp"
#include "opal/mca/common/nbx/shm/heap_file.hpp"

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace nbx {

// Where another process finds a block.
struct BlockAddress {
    Extent extent; // the block's chunk in the file
    std::uint64_t offset = 0;

    explicit operator bool() const noexcept { return extent.size != 0; }
    bool has_room_for(std::uint64_t bytes) const noexcept
    {
        return offset < extent.size && bytes <= extent.size - offset;
    }
};

// Points into a mapping and keeps it alive.
using SharedBytes = std::shared_ptr<std::byte>;

// For a local peer's block that may get registered here. When the last copy of the result has gone, this
// process's registration caches forget the block, since its owner may then replace the pages.
SharedBytes forgotten_after_use(SharedBytes block, std::size_t size);

class SharedHeap;

// Shared memory that starts as zero, and returns to its heap when the Block is destroyed.
class Block {
public:
    Block() = default;
    Block(Block &&) noexcept = default;
    Block &operator=(Block &&other) noexcept;
    ~Block();

    std::byte *data() const noexcept { return data_.get(); }
    const BlockAddress &address() const noexcept { return address_; }

private:
    friend class SharedHeap;

    SharedHeap *heap_ = nullptr;
    SharedBytes data_;
    BlockAddress address_;
    std::size_t size_ = 0;
};

// The file is mapped in chunks, which blocks share. Each new chunk is at least a quarter of what is mapped
// already, so the number of mappings, here and in each local peer, grows only with the logarithm of the
// memory in use. A freed block's pages go back to the system, and an empty chunk's file range is reused.
class SharedHeap {
public:
    static constexpr std::size_t chunk_unit = std::size_t{4} << 20;
    // The latest freed blocks up to this size keep their pages, so that reusing one costs no page faults. The
    // limit rises, as malloc's does, once the program has freed a larger block and asked for its like again.
    static constexpr std::size_t max_cached_size = std::size_t{256} << 10;
    static constexpr std::size_t max_raised_cached_size = std::size_t{32} << 20;

    struct Mapping {
        Extent extent; // in the file
        std::byte *start;
    };

    // What a child of fork() has of the heap.
    enum class InChild : std::uint8_t { shared, unmapped };

    explicit SharedHeap(std::shared_ptr<HeapFile> file, InChild in_child = InChild::shared);
    ~SharedHeap();

    const Descriptor &file() const noexcept { return file_->descriptor(); }
    // `alignment` is a power of two. Every block starts on a cache line at least.
    Result<Block> allocate(std::size_t size, std::size_t alignment = 1);

    // Where peers find this memory, or an empty address if it does not lie in one of the heap's chunks.
    BlockAddress locate(const void *start, std::size_t size);
    std::vector<Mapping> mappings();

    // From now on no other heap gets the file ranges that this one frees, since a peer may still write there.
    void retire() noexcept;

private:
    friend class Block;
    struct Chunk {
        Extent extent;
        SharedBytes mapping;
        FreeRanges free; // by address

        std::uintptr_t base() const noexcept { return reinterpret_cast<std::uintptr_t>(mapping.get()); }
    };
    struct CachedBlock {
        Chunk *chunk;
        Extent addresses;
    };

    Block block_at(const Chunk &chunk, const Extent &addresses) noexcept;
    std::optional<Block> take_cached(std::size_t size, std::size_t alignment) noexcept;
    std::optional<Block> take_free(std::size_t size, std::size_t alignment);
    std::optional<Reason> grow(std::size_t needed);
    std::optional<Reason> add_chunk(std::size_t size);

    void zero(const Block &block) const noexcept;
    void release(const Block &block) noexcept;
    void free_oldest_cached();
    bool remove_pages(const Chunk &chunk, const Extent &offsets) const noexcept;
    void free_in(Chunk &chunk, const Extent &addresses);

    std::mutex mutex_;
    std::shared_ptr<HeapFile> file_;
    InChild in_child_;
    bool is_retired_ = false;
    std::list<Chunk> chunks_;
    std::vector<CachedBlock> cached_; // oldest first
    std::size_t cached_bytes_ = 0;
    std::size_t cached_size_limit_ = max_cached_size;
    std::size_t last_uncached_size_ = 0;
};

// A local peer's shared heap. Each chunk is mapped once, for as long as any block in it is in use here.
class SharedHeapView {
public:
    // `file` is the heap's file, if that cannot be opened through /proc. Otherwise the view reopens it for
    // each new chunk, so that local peers cost no descriptors.
    explicit SharedHeapView(const FileAddress &address, Descriptor file = {}) noexcept
        : address_{address}, file_{std::move(file)}
    {
    }

    Result<SharedBytes> map(const BlockAddress &block);
    // A mapping would keep the heap's memory from going back to the system when its process ends.
    void drop_unused_chunks() noexcept
    {
        const std::lock_guard lock{mutex_};
        kept_.clear();
        latest_.reset();
    }

private:
    Result<SharedBytes> map_chunk(const Extent &extent) const;

    std::mutex mutex_;
    FileAddress address_;
    Descriptor file_;
    std::map<Extent, std::weak_ptr<std::byte>> chunks_;
    // The first few chunks and the latest one stay mapped, since short-lived blocks reuse them.
    std::vector<SharedBytes> kept_;
    SharedBytes latest_;
};

} // namespace nbx
