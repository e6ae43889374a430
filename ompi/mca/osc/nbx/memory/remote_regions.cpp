// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/memory/remote_regions.hpp"

#include "opal/mca/common/nbx/ucx/log.hpp"

namespace nbx::osc {

Result<ucp_rkey_h> RemoteRegion::key_for(ucp_ep_h endpoint)
{
    if (key == nullptr) {
        ucp_rkey_h unpacked = nullptr;
        if (const ucs_status_t status = ucp_ep_rkey_unpack(endpoint, packed_key.data(), &unpacked);
            status != UCS_OK) {
            return failure_of("unpacking a remote key", status);
        }
        key.reset(unpacked);
    }
    return key.get();
}

void RemoteRegions::learn(const Span &span, Bytes packed_key, SharedBytes mapping)
{
    // Two threads may have asked about the same region.
    if (span.size != 0 && known_.overlapping(span) == nullptr) {
        known_.insert({span, {packed_key.begin(), packed_key.end()}, nullptr, std::move(mapping)});
    }
}

void RemoteRegions::forget(Address start)
{
    if (auto region = known_.extract(start); region && region->key != nullptr) {
        retired_.push_back(std::move(region->key));
    }
}

void RemoteRegions::leak_keys() noexcept
{
    for (auto &[start, region] : known_) {
        static_cast<void>(region.key.release());
    }
    for (RemoteKey &key : retired_) {
        static_cast<void>(key.release());
    }
}

} // namespace nbx::osc
