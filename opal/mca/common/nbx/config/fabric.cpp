// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/config/fabric.hpp"

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace nbx {
namespace {

// The start of a network card's PCI ids or of its device name, as hwloc's XML writes them.
struct Mark {
    std::string_view text;
    std::string_view fabric;
};

constexpr std::array marks{
    Mark{"[8086:24f0", "Omni-Path"}, Mark{"[8086:24f1", "Omni-Path"}, Mark{"name=\"hfi1_", "Omni-Path"},
    Mark{"[17db:0501", "Slingshot"}, Mark{"[1590:0371", "Slingshot"}, Mark{"name=\"cxi", "Slingshot"},
    Mark{"[1d0f:efa", "AWS EFA"},
};

std::string contents_of(const std::filesystem::path &path)
{
    std::ostringstream contents;
    contents << std::ifstream{path}.rdbuf();
    return contents.str();
}

// The file holds "0x8086", for example.
std::string pci_id_in(const std::filesystem::path &path)
{
    const std::string id = contents_of(path);
    return id.starts_with("0x") ? id.substr(2, 4) : id;
}

std::string devices_in_sysfs()
{
    std::string devices;
    std::error_code absent;
    for (const auto &card : std::filesystem::directory_iterator{"/sys/bus/pci/devices", absent}) {
        devices += text("[", pci_id_in(card.path() / "vendor"), ":", pci_id_in(card.path() / "device"), "]");
    }
    for (const char *kind : {"/sys/class/infiniband", "/sys/class/cxi"}) {
        for (const auto &device : std::filesystem::directory_iterator{kind, absent}) {
            devices += text("name=\"", device.path().filename().string(), "\"");
        }
    }
    return devices;
}

} // namespace

std::string foreign_fabric()
{
    const std::string topology = contents_of(value_of_variable("HWLOC_XMLFILE").value_or(""));
    const std::string devices = topology.empty() ? devices_in_sysfs() : topology;
    const auto *found = std::find_if(marks.begin(), marks.end(),
                                     [&](const Mark &mark) { return mentions(devices, mark.text); });
    return found == marks.end() ? std::string{} : std::string{found->fabric};
}

} // namespace nbx
