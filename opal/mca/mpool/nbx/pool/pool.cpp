// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/mpool/nbx/pool/pool.hpp"

#include "opal/mca/common/nbx/util/bytes.hpp"
#include "opal/mca/mpool/nbx/pool/size_class.hpp"

#include <cassert>

namespace nbx::mpool {
namespace {

constexpr std::size_t min_slab_alignment = 4096;
constexpr std::size_t shared_slab_bytes = std::size_t{128} << 10;
// glibc's malloc keeps freed blocks up to this size too, so a program that reuses such a buffer takes no page
// faults with either.
constexpr std::size_t max_kept_slab = std::size_t{32} << 20;

std::size_t slab_bytes_for(std::size_t block_size) noexcept
{
    return block_size <= shared_slab_bytes / 8 ? shared_slab_bytes : block_size;
}

} // namespace

void *Pool::Slab::take() noexcept
{
    assert(!is_full());
    ++used;
    if (freed != nullptr) {
        return std::exchange(freed, load<void *>(freed));
    }
    return memory.data() + std::exchange(never_used_from, never_used_from + block_size);
}

void *Pool::allocate(std::size_t size, std::size_t alignment)
{
    if (size > INT64_MAX / 2 || alignment > INT64_MAX / 2) {
        return nullptr;
    }
    const std::size_t block_size = class_size_of(round_up(std::max<std::size_t>(size, 1), alignment));
    alignment = std::max(alignment, min_slab_alignment);
    SizeClass &size_class = classes_[{block_size, alignment}];
    if (size_class.with_room.empty() && !add_slab(size_class, block_size, alignment)) {
        return nullptr;
    }
    const auto slab = size_class.with_room.begin();
    void *block = slab->take();
    if (slab->is_full()) {
        size_class.full.splice(size_class.full.begin(), size_class.with_room, slab);
    }
    return block;
}

bool Pool::add_slab(SizeClass &size_class, std::size_t block_size, std::size_t alignment)
{
    if (!size_class.empty.empty()) {
        empty_bytes_ -= size_class.empty.front().bytes;
        size_class.with_room.splice(size_class.with_room.begin(), size_class.empty, size_class.empty.begin());
        return true;
    }
    const std::size_t bytes = slab_bytes_for(block_size);
    auto memory = heap_.allocate(bytes, alignment);
    if (!memory) {
        return false;
    }
    Slabs added;
    added.push_back({std::move(*memory), bytes, block_size, &size_class});
    slabs_by_start_.emplace(added.front().memory.data(), added.begin());
    size_class.with_room.splice(size_class.with_room.begin(), added);
    return true;
}

const Pool::Slabs::iterator *Pool::slab_of(const void *block) noexcept
{
    const auto *address = static_cast<const std::byte *>(block);
    auto found = slabs_by_start_.upper_bound(address);
    if (found == slabs_by_start_.begin()) {
        return nullptr;
    }
    --found;
    return std::less{}(address, found->first + found->second->bytes) ? &found->second : nullptr;
}

bool Pool::free(void *block) noexcept
{
    const Slabs::iterator *found = slab_of(block);
    if (found == nullptr) {
        return false;
    }
    const auto slab = *found;
    SizeClass &size_class = *slab->size_class;
    if (slab->is_full()) {
        size_class.with_room.splice(size_class.with_room.begin(), size_class.full, slab);
    }
    if (--slab->used == 0) {
        keep_empty(slab);
    } else {
        store(block, std::exchange(slab->freed, block));
    }
    return true;
}

void Pool::keep_empty(Slabs::iterator slab) noexcept
{
    SizeClass &size_class = *slab->size_class;
    if (slab->bytes > max_kept_slab) {
        slabs_by_start_.erase(slab->memory.data());
        size_class.with_room.erase(slab);
        return;
    }
    slab->freed = nullptr;
    slab->never_used_from = 0;
    slab->emptied_at = ++emptied_count_;
    size_class.empty.splice(size_class.empty.begin(), size_class.with_room, slab);
    empty_bytes_ += slab->bytes;
    max_empty_bytes_ = std::max(max_empty_bytes_, 2 * slab->bytes);
    trim_to(max_empty_bytes_);
}

void Pool::trim_to(std::size_t bytes) noexcept
{
    while (empty_bytes_ > bytes) {
        Slabs *oldest = nullptr;
        for (auto &[key, size_class] : classes_) {
            Slabs &empty = size_class.empty;
            if (!empty.empty() &&
                (oldest == nullptr || empty.back().emptied_at < oldest->back().emptied_at)) {
                oldest = &empty;
            }
        }
        empty_bytes_ -= oldest->back().bytes;
        slabs_by_start_.erase(oldest->back().memory.data());
        oldest->pop_back();
    }
}

} // namespace nbx::mpool
