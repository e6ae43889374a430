// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/ucx/handles.hpp"

#include <string>
#include <string_view>

#include <hwloc.h>

namespace nbx::doctor {

// This host's devices, as hwloc sees them without its plugins. hwloc's own settings apply, such as
// HWLOC_XMLFILE. If hwloc fails, the topology is empty.
class Topology {
public:
    static Topology load();

    // "0" or "0-1", for a device as UCX names it; empty for one that is not hardware.
    std::string numa_nodes_of(std::string_view device) const;
    bool has_gpu() const noexcept;

private:
    Handle<hwloc_topology_t, hwloc_topology_destroy> handle_;
};

} // namespace nbx::doctor
