// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/arena.hpp"

#include "opal/mca/common/nbx/bytes.hpp"
#include "opal/mca/common/nbx/limits.hpp"
#include "opal/mca/common/nbx/wording.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace nbx {
namespace {

// Two lines, since processors fetch them in pairs.
constexpr std::size_t smallest_block = 128;

std::size_t page_size() noexcept
{
    static const auto size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    return size;
}

// A large block can take a slab's size by chance; one more page tells them apart.
bool is_slab(const Extent &extent) noexcept
{
    return extent.size == Arena::slab_size;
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

// Growing a file past this limit raises SIGXFSZ.
std::optional<Reason> check_file_limit(std::uint64_t size)
{
    if (size <= limit_on(Limit::file_size).value_or(size)) {
        return std::nullopt;
    }
    return Reason{Cause::file_size_limit, "growing shared memory", "it needs " + name_size(size),
                  name_limit(Limit::file_size)};
}

} // namespace

Block &Block::operator=(Block &&other) noexcept
{
    std::swap(arena_, other.arena_);
    std::swap(data_, other.data_);
    std::swap(address_, other.address_);
    std::swap(size_, other.size_);
    return *this;
}

Block::~Block()
{
    if (data_) {
        arena_->release(*this);
    }
}

Result<std::unique_ptr<Arena>> Arena::create()
{
    auto arena = std::make_unique<Arena>();
    arena->file_ = Descriptor{memfd_create("nbx", MFD_CLOEXEC)};
    if (!arena->file_) {
        return system_failure("creating shared memory");
    }
    if (fchmod(arena->file_.get(), S_IRUSR | S_IWUSR) != 0) {
        return system_failure("making shared memory private to this user");
    }
    return arena;
}

Result<Block> Arena::allocate(std::size_t size, std::size_t alignment)
{
    const std::lock_guard lock{mutex_};
    const bool pooled = size <= largest_pooled && alignment <= page_size();
    Block block;
    block.arena_ = this;
    block.size_ = pooled ? std::bit_ceil(std::max({size, alignment, smallest_block})) : size;
    auto place = pooled ? take_pooled(block.size_) : take_extent(size, alignment);
    if (!place) {
        return place.reason();
    }
    block.data_ = std::move(place->data);
    block.address_ = place->address;
    return block;
}

Result<Arena::Place> Arena::grow(std::size_t size)
{
    const Extent extent{file_size_, size};
    if (auto refusal = check_file_limit(extent.start + size)) {
        return *refusal;
    }
    if (ftruncate(file_.get(), static_cast<off_t>(extent.start + size)) != 0) {
        return system_failure("growing shared memory by " + name_size(size));
    }
    auto mapping = map_extent(file_, extent);
    if (!mapping) {
        return mapping.reason();
    }
    file_size_ += size;
    return Place{std::move(*mapping), {extent, 0}};
}

Result<Arena::Place> Arena::take_pooled(std::size_t size)
{
    std::vector<Place> &spare = spare_by_size_[size];
    if (!spare.empty()) {
        Place place = std::move(spare.back());
        spare.pop_back();
        return place;
    }
    std::uint64_t offset = round_up(slab_.address.offset, std::min(size, page_size()));
    if (!slab_.data || offset + size > slab_size) {
        auto slab = grow(slab_size);
        if (!slab) {
            return slab;
        }
        slab_ = std::move(*slab);
        offset = 0;
    }
    slab_.address.offset = offset + size;
    return Place{advanced(slab_.data, offset), {slab_.address.extent, offset}};
}

Result<Arena::Place> Arena::take_extent(std::size_t size, std::size_t alignment)
{
    if (auto refusal = check_memory(std::max(size, alignment))) {
        return *refusal;
    }
    const std::size_t pages = round_up(size + (alignment > page_size() ? alignment : 0), page_size());
    auto place = grow(pages == slab_size ? pages + page_size() : pages);
    if (place) {
        const auto start = reinterpret_cast<std::uintptr_t>(place->data.get());
        place->address.offset = round_up(start, alignment) - start;
        place->data = advanced(place->data, place->address.offset);
    }
    return place;
}

void Arena::release(Block &block) noexcept
{
    const Extent &extent = block.address_.extent;
    if (!is_slab(extent)) {
        fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(extent.start),
                  static_cast<off_t>(extent.size));
        return;
    }
    std::memset(block.data(), 0, block.size_);
    const std::lock_guard lock{mutex_};
    try {
        spare_by_size_[block.size_].push_back({std::move(block.data_), block.address_});
    } catch (const std::bad_alloc &) {
        return; // the block stays unused until the arena goes
    }
}

Result<SharedBytes> ArenaView::map(const BlockAddress &block)
{
    const std::lock_guard lock{mutex_};
    if (const auto slab = slabs_.find(block.extent.start); slab != slabs_.end()) {
        return advanced(slab->second, block.offset);
    }
    // The file is opened anew each time, so that neighbours cost no descriptors.
    const auto file = Descriptor::reopen(file_);
    if (!file) {
        return file.reason();
    }
    auto mapping = map_extent(*file, block.extent);
    if (!mapping) {
        return mapping;
    }
    if (is_slab(block.extent)) {
        slabs_.emplace(block.extent.start, *mapping);
    }
    return advanced(*mapping, block.offset);
}

} // namespace nbx
