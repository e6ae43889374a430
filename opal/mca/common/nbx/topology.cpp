// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/topology.hpp"

#include "opal/mca/common/nbx/handles.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <string_view>

#include <hwloc.h>

namespace nbx {
namespace {

using Topology = Handle<hwloc_topology_t, hwloc_topology_destroy>;

struct Fabric {
    std::string_view name;
    std::string_view device_prefix;
    unsigned short pci_vendor;
    unsigned short pci_device;
};

constexpr std::array foreign_fabrics{
    Fabric{"Omni-Path", "hfi1_", 0x8086, 0x24f0},
    Fabric{"Omni-Path", "hfi1_", 0x8086, 0x24f1},
    Fabric{"Slingshot", "cxi", 0x17db, 0x0501},
    Fabric{"Slingshot", "cxi", 0x1590, 0x0371},
};

// hwloc's GPU plugins start threads in vendor libraries, which have crashed hosts that have no GPU. We need
// none of the plugins, and the environment is hwloc's only switch for them.
class NoPlugins {
public:
    NoPlugins()
    {
        if (const char *path = std::getenv(variable)) {
            users_path_ = path;
        }
        setenv(variable, "", 1);
    }
    NoPlugins(const NoPlugins &) = delete;
    NoPlugins &operator=(const NoPlugins &) = delete;
    ~NoPlugins()
    {
        if (users_path_) {
            setenv(variable, users_path_->c_str(), 1);
        } else {
            unsetenv(variable);
        }
    }

private:
    static constexpr const char *variable = "HWLOC_PLUGINS_PATH";
    std::optional<std::string> users_path_;
};

Topology load_devices()
{
    hwloc_topology_t handle = nullptr;
    if (const NoPlugins guard; hwloc_topology_init(&handle) != 0) {
        return nullptr;
    }
    Topology topology{handle};
    // The x86 back end would move this thread from core to core.
    hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_all_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_io_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_ALL);
    return hwloc_topology_load(handle) == 0 ? std::move(topology) : nullptr;
}

bool has_device(hwloc_topology_t topology, const Fabric &fabric) noexcept
{
    for (hwloc_obj_t card = nullptr; (card = hwloc_get_next_pcidev(topology, card)) != nullptr;) {
        if (card->attr->pcidev.vendor_id == fabric.pci_vendor &&
            card->attr->pcidev.device_id == fabric.pci_device) {
            return true;
        }
    }
    for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_osdev(topology, device)) != nullptr;) {
        if (device->name != nullptr && std::string_view{device->name}.starts_with(fabric.device_prefix)) {
            return true;
        }
    }
    return false;
}

} // namespace

std::string find_foreign_fabric()
{
    const Topology topology = load_devices();
    if (!topology) {
        return {};
    }
    const auto *found =
        std::find_if(foreign_fabrics.begin(), foreign_fabrics.end(),
                     [&](const Fabric &fabric) { return has_device(topology.get(), fabric); });
    return found == foreign_fabrics.end() ? std::string{} : std::string{found->name};
}

} // namespace nbx
