// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/free_ranges.hpp"

#include "opal/mca/common/nbx/util/bytes.hpp"

namespace nbx {

std::optional<std::uint64_t> FreeRanges::take(std::uint64_t size, std::uint64_t alignment)
{
    // Tries the smallest range that fits, which may be aligned, and then one with room for any padding.
    for (const std::uint64_t wanted : {size, size + alignment - 1}) {
        const auto found = sizes_and_starts_.lower_bound({wanted, 0});
        if (found == sizes_and_starts_.end()) {
            break;
        }
        const Extent range{found->second, found->first};
        const Extent taken{round_up(range.start, alignment), size};
        if (taken.end() <= range.end()) {
            erase(range);
            insert({range.start, taken.start - range.start});
            insert({taken.end(), range.end() - taken.end()});
            return taken.start;
        }
    }
    return std::nullopt;
}

Extent FreeRanges::give(Extent range)
{
    if (const auto next = sizes_by_start_.find(range.end()); next != sizes_by_start_.end()) {
        range.size += next->second;
        erase({next->first, next->second});
    }
    if (const auto next = sizes_by_start_.lower_bound(range.start); next != sizes_by_start_.begin()) {
        if (const Extent before{std::prev(next)->first, std::prev(next)->second};
            before.end() == range.start) {
            range = {before.start, before.size + range.size};
            erase(before);
        }
    }
    insert(range);
    return range;
}

void FreeRanges::insert(const Extent &range)
{
    if (range.size != 0) {
        sizes_and_starts_.emplace(range.size, range.start);
        sizes_by_start_.emplace(range.start, range.size);
    }
}

void FreeRanges::erase(const Extent &range) noexcept
{
    sizes_by_start_.erase(range.start);
    sizes_and_starts_.erase({range.size, range.start});
}

} // namespace nbx
