// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/runtime/priority.hpp"

#include "opal/mca/common/nbx/config/transports.hpp"

#include <algorithm>
#include <filesystem>

#include <fnmatch.h>

namespace nbx {
namespace {

constexpr int above_stock = 110;
constexpr int on_rdma = 120;

std::string driver_of(const Transport &transport)
{
    const std::filesystem::path kind =
        transport.uses_rdma_device() ? "/sys/class/infiniband" : "/sys/class/net";
    std::error_code absent;
    return std::filesystem::read_symlink(
               kind / transport.device.substr(0, transport.device.find(':')) / "device/driver", absent)
        .filename();
}

bool has_wanted_driver(std::span<const Transport> transports, const std::string &typed)
{
    const Names patterns = items_of(lower_case(typed));
    if (patterns.empty() || holds(patterns, "any")) {
        return true;
    }
    return std::any_of(transports.begin(), transports.end(), [&](const Transport &transport) {
        const std::string driver = driver_of(transport);
        return !driver.empty() &&
               std::any_of(patterns.begin(), patterns.end(), [&](const std::string &pattern) {
                   return fnmatch(pattern.c_str(), driver.c_str(), 0) == 0;
               });
    });
}

} // namespace

std::string Preferences::name_of(const char *parameter) const
{
    return std::string{framework} + "_nbx_" + parameter;
}

std::optional<Reason> check_allowed(std::span<const Transport> transports, const Preferences &preferences)
{
    const TransportList list = TransportList::parse(preferences.tls);
    if (std::any_of(transports.begin(), transports.end(),
                    [&](const Transport &transport) { return list.allows(transport.name); })) {
        return std::nullopt;
    }
    Reason reason{Cause::not_allowed,
                  "comparing UCX's transports with " + preferences.name_of("tls"),
                  "none matches",
                  preferences.name_of("tls") + "=" + preferences.tls,
                  {},
                  name_transports(transports)};
    for (const std::string &name : list.names) {
        if (const auto meant = nearest(name, known_transport_names()); meant && meant != name) {
            reason.fix = did_you_mean(meant);
        }
    }
    return reason;
}

Priority priority_of(std::span<const Transport> transports, const std::string &foreign_fabric,
                     const Preferences &preferences)
{
    if (preferences.priority >= 0) {
        return {preferences.priority, "set by " + preferences.name_of("priority")};
    }
    if (!foreign_fabric.empty()) {
        return {below_stock, "this host has " + foreign_fabric + ", which UCX does not drive"};
    }
    if (!has_wanted_driver(transports, preferences.devices)) {
        return {below_stock,
                "no device's driver matches " + preferences.name_of("devices") + "=" + preferences.devices};
    }
    const auto rdma = std::find_if(transports.begin(), transports.end(),
                                   [](const Transport &transport) { return transport.uses_rdma_device(); });
    if (rdma != transports.end()) {
        return {on_rdma, "UCX drives the RDMA device " + rdma->name + "/" + rdma->device};
    }
    return {above_stock, "UCX offers " + name_transports(transports)};
}

} // namespace nbx
