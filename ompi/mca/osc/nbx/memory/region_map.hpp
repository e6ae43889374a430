// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/datatype/cursor.hpp"

#include <map>
#include <optional>

namespace nbx::osc {

struct Span {
    Address start = 0;
    std::uint64_t size = 0;

    // False for no bytes at all.
    bool contains(Address address, std::uint64_t bytes) const noexcept
    {
        std::uint64_t last = 0;
        return !__builtin_add_overflow(address - start, bytes - 1, &last) && last < size;
    }
    bool contains(const Span &other) const noexcept { return contains(other.start, other.size); }
};

// From the lowest to the highest byte of a run that is not empty. No span, if that overflows.
inline Span span_of(const Run &run) noexcept
{
    std::int64_t last = 0;
    if (__builtin_mul_overflow(run.count - 1, run.stride, &last)) {
        return {};
    }
    const auto distance = last < 0 ? -static_cast<std::uint64_t>(last) : static_cast<std::uint64_t>(last);
    return {last < 0 ? run.address - distance : run.address, distance + run.length};
}

// Spans of memory that are not empty and do not overlap. `Region` derives from Span.
template <typename Region>
class RegionMap {
public:
    Region *find(Address address) noexcept
    {
        if (recent_ == nullptr || !recent_->contains(address, 1)) {
            recent_ = overlapping({address, 1});
        }
        return recent_;
    }

    Region *overlapping(const Span &span) noexcept
    {
        auto after = by_start_.upper_bound(span.start + (span.size - 1));
        if (after == by_start_.begin()) {
            return nullptr;
        }
        Region &region = (--after)->second;
        return region.start + region.size > span.start ? &region : nullptr;
    }

    Region &insert(Region region)
    {
        const Address start = region.start;
        return by_start_.try_emplace(start, std::move(region)).first->second;
    }

    // Takes out the region that starts here, if any.
    std::optional<Region> extract(Address start)
    {
        recent_ = nullptr;
        auto node = by_start_.extract(start);
        return node ? std::optional{std::move(node.mapped())} : std::nullopt;
    }

    auto begin() noexcept { return by_start_.begin(); }
    auto end() noexcept { return by_start_.end(); }

private:
    std::map<Address, Region> by_start_;
    Region *recent_ = nullptr;
};

// The first address of a run for which `find` has no region. Regions that touch count as one.
template <typename Find>
std::optional<Address> first_gap(const Run &run, Find find)
{
    if (const Span *region = find(run.address); region != nullptr && region->contains(span_of(run))) {
        return std::nullopt;
    }
    for (std::uint64_t i = 0; i < run.count; ++i) {
        Address address = run.block(i);
        for (std::uint64_t left = run.length; left != 0;) {
            const Span *region = find(address);
            if (region == nullptr) {
                return address;
            }
            const std::uint64_t covered = std::min(left, region->start + region->size - address);
            address += covered;
            left -= covered;
        }
    }
    return std::nullopt;
}

} // namespace nbx::osc
