// SPDX-License-Identifier: BSD-3-Clause
// Checks the UCX_ variables against the settings, transports and devices that this UCX and this host have.
#include "opal/mca/common/nbx/config/transports.hpp"
#include "opal/mca/common/nbx/ucx/settings.hpp"

#include <algorithm>

namespace nbx {
namespace {

using Standing = UcxSetting::Standing;

// UCX knows such a setting only if it has loaded the hardware's module, so an unknown one is not a typo.
bool is_for_hardware(std::string_view stem)
{
    return holds(items_of("IB RC DC UD MLX5 GGA SRD EFA RDMA UGNI KNEM XPMEM CUDA GDR ROCM ZE GAUDI"),
                 stem.substr(0, stem.find('_')));
}

Names devices_of(std::span<const Transport> transports)
{
    Names devices;
    for (const Transport &transport : transports) {
        if (transport.is_network() && !holds(devices, transport.device)) {
            devices.push_back(transport.device);
        }
    }
    return devices;
}

// Devices are numbered, so eth1 is another device and not a typo for eth0.
std::optional<std::string> device_meant(const std::string &typed, Names devices)
{
    const auto shape = [](std::string name) {
        std::replace_if(
            name.begin(), name.end(), [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
        return name;
    };
    std::erase_if(devices, [&](const std::string &device) { return shape(device) == shape(typed); });
    return nearest(typed, devices);
}

} // namespace

void UcxSettings::check_names()
{
    const Names names = setting_names();
    for (UcxSetting &setting : settings_) {
        if (names.empty() || holds(names, setting.stem())) {
            continue;
        }
        const std::string remark = "this UCX has no setting " + setting.typed.name;
        const auto meant = is_for_hardware(setting.stem()) ? std::nullopt : nearest(setting.stem(), names);
        if (meant) {
            setting.judge(Standing::mistaken, remark, did_you_mean("UCX_" + *meant));
        } else {
            setting.judge(Standing::unused, remark);
        }
    }
}

void UcxSettings::compare_with(std::span<const Transport> in_use)
{
    for (UcxSetting &setting : settings_) {
        if (setting.clean && setting.stem() == "TLS") {
            check_transports(setting, in_use);
        } else if (setting.clean && setting.clean != "all" && setting.stem() == "NET_DEVICES") {
            check_devices(setting, in_use);
        }
    }
}

void UcxSettings::check_transports(UcxSetting &setting, std::span<const Transport> in_use)
{
    for (const std::string &item : TransportList::parse(setting.typed.value).names) {
        // UCX also takes \rc_verbs, for no alias, and ud:aux.
        const std::size_t start = item.starts_with('\\') ? 1 : 0;
        const std::string name = item.substr(start, item.find(':') - start);
        const auto is_named = [&](const Transport &transport) { return transport.name == name; };
        if (!holds(known_transport_names(), name) && std::none_of(in_use.begin(), in_use.end(), is_named) &&
            std::none_of(host().begin(), host().end(), is_named)) {
            setting.judge(Standing::mistaken, "UCX has no transport called " + name,
                          did_you_mean(nearest(name, known_transport_names())));
        }
    }
}

// A list may name the devices of several kinds of host, so one that is absent is a mistake only if it looks
// like a typo, or if none is left.
void UcxSettings::check_devices(UcxSetting &setting, std::span<const Transport> in_use)
{
    const Names wanted = items_of(setting.clean.value_or(""));
    if (wanted.front().starts_with('^')) {
        return; // only newer releases take this, and they have judged it
    }
    Names absent;
    std::copy_if(wanted.begin(), wanted.end(), std::back_inserter(absent), [&](const std::string &device) {
        return device != "all" && !holds(devices_of(in_use), device) && !kernel_has_device(device);
    });
    for (const std::string &device : absent) {
        const auto meant = device_meant(device, devices_of(host()));
        setting.judge(meant || absent == wanted ? Standing::mistaken : Standing::unused,
                      "this host has no network device " + device, did_you_mean(meant));
    }
}

const std::vector<Transport> &UcxSettings::host()
{
    if (!host_) {
        host_ = transports_of_host();
    }
    return *host_;
}

} // namespace nbx
