// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/memory/region_map.hpp"
#include "opal/mca/common/nbx/ucx/context.hpp"

#include <set>

namespace nbx::osc {

struct ExposedRegion : Span {
    std::optional<Registration> registration;
    std::vector<int> holders; // the origins that know of it, in a dynamic window
    bool is_on_device = false;
};

// The memory that this rank lets others reach, by offset from `base`: one region, or those attached.
class ExposedMemory {
public:
    ExposedMemory() = default; // dynamic
    ExposedMemory(void *base, std::size_t size, bool is_on_device = false);

    Address base() const noexcept { return base_; }
    bool has_device_memory() const noexcept { return device_regions_ != 0; }
    ExposedRegion *find(Address offset) noexcept { return regions_.find(offset); }

    bool covers(const Run &run) noexcept
    {
        const ExposedRegion *region = find(run.address);
        return (region != nullptr && run.count == 1 && region->contains(run.address, run.length)) ||
               covers_in_pieces(run);
    }

    Status attach(Address start, std::uint64_t size, bool is_on_device = false);
    // Hands over the region, so that its registration can outlive the keys that origins hold.
    Status detach(Address start, ExposedRegion &detached);

private:
    void add(const Span &span, bool is_on_device);
    bool covers_in_pieces(const Run &run) noexcept;

    Address base_ = 0;
    std::size_t device_regions_ = 0;
    RegionMap<ExposedRegion> regions_;
    std::multiset<Address> empty_regions_;
};

} // namespace nbx::osc
