// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/topology.hpp"

#include "opal/mca/common/nbx/config/environment.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace nbx::doctor {
namespace {

// The GPU back ends start threads in vendor libraries, which have crashed hosts that have no GPU, and Open
// MPI may have loaded them already. The x86 back end would move this thread from core to core.
constexpr std::array unwanted_back_ends{"cuda", "nvml", "opencl", "rsmi", "levelzero", "gl", "x86"};

// The environment is hwloc's only switch for its plugins, of which we need none.
hwloc_topology_t new_topology()
{
    Overrides no_plugins;
    no_plugins.set("HWLOC_PLUGINS_PATH", "");
    hwloc_topology_t handle = nullptr;
    return hwloc_topology_init(&handle) == 0 ? handle : nullptr;
}

} // namespace

Topology Topology::load()
{
    Topology topology;
    topology.handle_.reset(new_topology());
    hwloc_topology_t handle = topology.handle_.get();
    if (handle == nullptr) {
        return {};
    }
    for (const char *back_end : unwanted_back_ends) {
        hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, back_end);
    }
    hwloc_topology_set_cache_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(handle, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_io_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_ALL);
    return hwloc_topology_load(handle) == 0 ? std::move(topology) : Topology{};
}

std::string Topology::numa_nodes_of(std::string_view device) const
{
    const std::string_view name = device.substr(0, device.find(':'));
    for (hwloc_obj_t found = nullptr;
         handle_ && (found = hwloc_get_next_osdev(handle_.get(), found)) != nullptr;) {
        if (found->name != nullptr && name == found->name) {
            std::array<char, 256> nodes{};
            hwloc_bitmap_list_snprintf(nodes.data(), nodes.size(),
                                       hwloc_get_non_io_ancestor_obj(handle_.get(), found)->nodeset);
            return nodes.data();
        }
    }
    return {};
}

bool Topology::has_gpu() const noexcept
{
    constexpr std::array<unsigned short, 3> vendors{0x10de, 0x1002, 0x8086}; // NVIDIA, AMD, Intel
    constexpr unsigned display = 0x03;
    constexpr unsigned accelerator = 0x12;
    for (hwloc_obj_t entry = nullptr;
         handle_ && (entry = hwloc_get_next_pcidev(handle_.get(), entry)) != nullptr;) {
        const unsigned kind = entry->attr->pcidev.class_id >> 8U;
        if ((kind == display || kind == accelerator) &&
            std::count(vendors.begin(), vendors.end(), entry->attr->pcidev.vendor_id) != 0) {
            return true;
        }
    }
    return false;
}

} // namespace nbx::doctor
