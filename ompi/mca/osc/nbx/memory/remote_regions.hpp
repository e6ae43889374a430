// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/memory/region_map.hpp"
#include "opal/mca/common/nbx/report/reason.hpp"
#include "opal/mca/common/nbx/shm/heap.hpp"
#include "opal/mca/common/nbx/ucx/handles.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

namespace nbx::osc {

struct RemoteRegion : Span {
    Blob packed_key; // empty if only messages reach the region
    RemoteKey key;
    SharedBytes mapping; // of an attached region that lies in a local peer's shared heap

    // Unpacks the key on first use.
    Result<ucp_rkey_h> key_for(ucp_ep_h endpoint);
};

// What we know of a target's memory: its one region, or those of a dynamic window that we have asked about.
class RemoteRegions {
public:
    RemoteRegion *find(Address offset) noexcept { return known_.find(offset); }
    // The region that holds all of the span, if UCX can reach it.
    RemoteRegion *find_keyed(const Span &span) noexcept
    {
        RemoteRegion *region = find(span.start);
        return region != nullptr && region->contains(span) && !region->packed_key.empty() ? region : nullptr;
    }
    void learn(const Span &span, Bytes packed_key, SharedBytes mapping = nullptr);
    // A transfer may still hold the region's key, so that is only retired.
    void forget(Address start);

    bool has_retired_keys() const noexcept { return !retired_.empty(); }
    void destroy_retired_keys() noexcept { retired_.clear(); }
    // For a window abandoned with transfers under way.
    void leak_keys() noexcept;

private:
    RegionMap<RemoteRegion> known_;
    std::vector<RemoteKey> retired_;
};

} // namespace nbx::osc
