// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/heap.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"
#include "opal/mca/common/nbx/util/reserve.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cstring>
#include <optional>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {
namespace {

// Two cache lines, since processors fetch them in pairs.
constexpr std::size_t min_block_size = 128;
constexpr std::size_t max_cached_blocks = 16;
constexpr std::size_t min_cached_bytes = 4 * SharedHeap::max_cached_size;

// Whether a freed block is worth using for a new one.
bool suits(std::size_t freed, std::size_t wanted) noexcept
{
    return wanted <= freed && freed <= wanted + wanted / 4;
}

Result<SharedBytes> map_extent(const Descriptor &file, const Extent &extent)
{
    void *start = mmap(nullptr, extent.size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(),
                       static_cast<off_t>(extent.start));
    if (start == MAP_FAILED) {
        return system_failure("mapping " + name_size(extent.size) + " of shared memory");
    }
    return SharedBytes{static_cast<std::byte *>(start),
                       [size = extent.size](std::byte *mapping) { munmap(mapping, size); }};
}

SharedBytes advanced(const SharedBytes &mapping, std::uint64_t offset) noexcept
{
    return {mapping, mapping.get() + offset};
}

// The file is sparse, so the kernel would accept any size and kill the process that touches it.
std::optional<Reason> check_memory(std::size_t size)
{
    const std::uint64_t capacity = memory_capacity();
    if (size <= capacity) {
        return std::nullopt;
    }
    return Reason{Cause::out_of_memory, "allocating " + name_size(size),
                  "this process can have " + name_size(capacity) + " of memory and swap"};
}

} // namespace

Block &Block::operator=(Block &&other) noexcept
{
    std::swap(heap_, other.heap_);
    std::swap(data_, other.data_);
    std::swap(address_, other.address_);
    std::swap(size_, other.size_);
    return *this;
}

Block::~Block()
{
    if (data_) {
        heap_->release(*this);
    }
}

SharedHeap::SharedHeap(std::shared_ptr<HeapFile> file, InChild in_child)
    : file_{std::move(file)}, in_child_{in_child}
{
    cached_.reserve(max_cached_blocks + 1);
}

Result<Block> SharedHeap::allocate(std::size_t size, std::size_t alignment)
{
    if (std::max(size, alignment) > max_cached_size) {
        if (auto refusal = check_memory(std::max(size, alignment))) {
            return *refusal;
        }
    }
    // A block of a page or more shares no page, so all of it can go back to the system.
    size = round_up(std::max<std::size_t>(size, 1), min_block_size);
    const std::size_t unit = size < page_size() ? min_block_size : page_size();
    size = round_up(size, unit);
    alignment = std::max(alignment, unit);

    const std::lock_guard lock{mutex_};
    if (suits(last_uncached_size_, size) && last_uncached_size_ <= max_raised_cached_size) {
        cached_size_limit_ = std::max(cached_size_limit_, last_uncached_size_);
    }
    std::optional<Block> block = take_cached(size, alignment);
    while (!block && !(block = take_free(size, alignment))) {
        if (auto failure = grow(size + (alignment > page_size() ? alignment : 0))) {
            if (cached_.empty()) {
                return *failure;
            }
            free_oldest_cached();
        }
    }
    return std::move(*block);
}

Block SharedHeap::block_at(const Chunk &chunk, const Extent &addresses) noexcept
{
    Block block;
    block.heap_ = this;
    block.address_ = {chunk.extent, addresses.start - chunk.base()};
    block.data_ = advanced(chunk.mapping, block.address_.offset);
    block.size_ = addresses.size;
    return block;
}

std::optional<Block> SharedHeap::take_cached(std::size_t size, std::size_t alignment) noexcept
{
    const auto found = std::find_if(cached_.begin(), cached_.end(), [&](const CachedBlock &one) {
        return suits(one.addresses.size, size) && one.addresses.start % alignment == 0;
    });
    if (found == cached_.end()) {
        return std::nullopt;
    }
    Block block = block_at(*found->chunk, found->addresses);
    cached_.erase(found);
    cached_bytes_ -= block.size_;
    zero(block);
    return block;
}

// Leaves a large block's untouched pages alone, so that they still take no memory.
void SharedHeap::zero(const Block &block) const noexcept
{
    if (block.size_ <= max_cached_size) {
        std::memset(block.data(), 0, block.size_);
        return;
    }
    file_->each_touched_run(
        {block.address_.extent.start + block.address_.offset, block.size_},
        [&](std::uint64_t offset, std::uint64_t size) { std::memset(block.data() + offset, 0, size); });
}

std::optional<Block> SharedHeap::take_free(std::size_t size, std::size_t alignment)
{
    for (Chunk &chunk : chunks_) {
        if (const auto start = chunk.free.take(size, alignment)) {
            return block_at(chunk, {*start, size});
        }
    }
    return std::nullopt;
}

// Tries a generous chunk first. Under ulimit -f or -v there may be room only for the size that is needed.
std::optional<Reason> SharedHeap::grow(std::size_t needed)
{
    std::size_t mapped = 0;
    for (const Chunk &chunk : chunks_) {
        mapped += chunk.extent.size;
    }
    const std::size_t least = round_up(needed, chunk_unit);
    const std::size_t generous = round_up(mapped / 4, chunk_unit);
    return generous > least && !add_chunk(generous) ? std::nullopt : add_chunk(least);
}

std::optional<Reason> SharedHeap::add_chunk(std::size_t size)
{
    const auto extent = file_->take(size);
    if (!extent) {
        return extent.reason();
    }
    auto mapping = map_extent(file(), *extent);
    if (mapping && in_child_ == InChild::unmapped && madvise(mapping->get(), size, MADV_DONTFORK) != 0) {
        mapping = system_failure("keeping shared memory from forked children");
    }
    if (!mapping) {
        file_->give(*extent);
        return mapping.reason();
    }
    Chunk &chunk = chunks_.emplace_back(Chunk{*extent, std::move(*mapping), {}});
    chunk.free.give({chunk.base(), size});
    return std::nullopt;
}

BlockAddress SharedHeap::locate(const void *start, std::size_t size)
{
    const std::lock_guard lock{mutex_};
    for (const Chunk &chunk : chunks_) {
        const BlockAddress address{chunk.extent, reinterpret_cast<std::uintptr_t>(start) - chunk.base()};
        if (address.has_room_for(size)) {
            return address;
        }
    }
    return {};
}

std::vector<SharedHeap::Mapping> SharedHeap::mappings()
{
    const std::lock_guard lock{mutex_};
    std::vector<Mapping> all;
    for (const Chunk &chunk : chunks_) {
        all.push_back({chunk.extent, chunk.mapping.get()});
    }
    return all;
}

void SharedHeap::retire() noexcept
{
    const std::lock_guard lock{mutex_};
    is_retired_ = true;
}

// The file may outlive the heap, so the pages that cached blocks have kept must go.
SharedHeap::~SharedHeap()
{
    for (const Chunk &chunk : chunks_) {
        remove_pages(chunk, {0, chunk.extent.size});
    }
}

// Registration caches, UCX's and Open MPI's, hear of madvise but not of fallocate. Without it a network card
// would go on using the old pages. But qemu-user ignores that advice, and still reports success.
bool SharedHeap::remove_pages(const Chunk &chunk, const Extent &offsets) const noexcept
{
    return madvise(chunk.mapping.get() + offsets.start, offsets.size, MADV_REMOVE) == 0 &&
           file_->punch_hole({chunk.extent.start + offsets.start, offsets.size});
}

void SharedHeap::release(const Block &block) noexcept
try {
    const std::lock_guard lock{mutex_};
    Chunk &chunk = *std::find_if(chunks_.begin(), chunks_.end(),
                                 [&](const Chunk &one) { return one.extent == block.address_.extent; });
    const Extent addresses{chunk.base() + block.address_.offset, block.size_};
    // A small block must not keep a large chunk mapped.
    if (block.size_ > cached_size_limit_ ||
        (block.size_ <= max_cached_size && chunk.extent.size != chunk_unit)) {
        last_uncached_size_ = block.size_ > cached_size_limit_ ? block.size_ : last_uncached_size_;
        free_in(chunk, addresses);
        return;
    }
    cached_.push_back({&chunk, addresses});
    cached_bytes_ += block.size_;
    while (cached_.size() > max_cached_blocks ||
           cached_bytes_ > min_cached_bytes + 2 * (cached_size_limit_ - max_cached_size)) {
        free_oldest_cached();
    }
} catch (const std::bad_alloc &) {
    return; // the block stays unused until the heap is destroyed
}

void SharedHeap::free_oldest_cached()
{
    const CachedBlock oldest = cached_.front();
    cached_.erase(cached_.begin());
    cached_bytes_ -= oldest.addresses.size;
    free_in(*oldest.chunk, oldest.addresses);
}

// Keeps free memory zeroed. Whole pages are punched out of the file: they read as zero, and take no memory.
void SharedHeap::free_in(Chunk &chunk, const Extent &addresses)
{
    std::byte *const data = chunk.mapping.get() + (addresses.start - chunk.base());
    const std::uint64_t page = page_size();
    if (addresses.size < page) {
        std::memset(data, 0, addresses.size); // its pages may still hold other blocks
    }
    const Extent free = chunk.free.give(addresses);
    const std::uint64_t hole_start = std::max(addresses.start / page * page, round_up(free.start, page));
    const std::uint64_t hole_end = std::min(round_up(addresses.end(), page), free.end() / page * page);
    if (hole_start < hole_end && !remove_pages(chunk, {hole_start - chunk.base(), hole_end - hole_start})) {
        std::memset(data, 0, addresses.size);
    }
    if (free.size == chunk.extent.size && !is_retired_) {
        file_->give(chunk.extent);
        chunks_.remove_if([&](const Chunk &one) { return &one == &chunk; });
    }
}

Result<SharedBytes> SharedHeapView::map(const BlockAddress &block)
{
    constexpr std::uint64_t max_kept_bytes = 8 * SharedHeap::chunk_unit;
    const std::lock_guard lock{mutex_};
    if (const SharedBytes mapping = chunks_[block.extent].lock()) {
        return advanced(mapping, block.offset);
    }
    std::erase_if(chunks_, [](const auto &chunk) { return chunk.second.expired(); });
    auto mapping = map_chunk(block.extent);
    if (!mapping && mapping.reason().cause == Cause::out_of_memory && MemoryReserve::spend()) {
        mapping = map_chunk(block.extent);
    }
    if (!mapping) {
        return mapping;
    }
    chunks_[block.extent] = *mapping;
    if (block.extent.size == SharedHeap::chunk_unit && block.extent.end() <= max_kept_bytes) {
        kept_.push_back(*mapping);
    } else if (block.extent.size <= 2 * SharedHeap::max_raised_cached_size) {
        latest_ = *mapping;
    }
    return advanced(*mapping, block.offset);
}

Result<SharedBytes> SharedHeapView::map_chunk(const Extent &extent) const
{
    if (file_) {
        return map_extent(file_, extent);
    }
    const auto file = reopen(address_);
    return file ? map_extent(*file, extent) : file.reason();
}

SharedBytes forgotten_after_use(SharedBytes block, std::size_t size)
{
    std::byte *const start = block.get();
    return {start, [block = std::move(block), size](std::byte *data) {
                // On shared memory this drops no data, so it may include the neighbouring blocks' bytes.
                const std::size_t lead = reinterpret_cast<std::uintptr_t>(data) % page_size();
                madvise(data - lead, lead + size, MADV_DONTNEED);
            }};
}

} // namespace nbx
