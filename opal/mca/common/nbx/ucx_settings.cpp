// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx_settings.hpp"

#include "opal/mca/common/nbx/transport_list.hpp"
#include "opal/mca/common/nbx/wording.hpp"

#include <algorithm>

#include <unistd.h>

namespace nbx {
namespace {

using Standing = UcxSetting::Standing;

bool is_list(const UcxSetting &setting)
{
    return holds(items_of("TLS NET_DEVICES SHM_DEVICES ACC_DEVICES SELF_DEVICES"), setting.stem());
}

// Such a setting is unknown to a UCX that has not loaded the module, and is no slip.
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

// UCX calls a port of an RDMA device mlx5_0:1. Asking the kernel is much quicker than opening every device.
bool kernel_has_device(const std::string &name)
{
    const std::size_t colon = name.find(':');
    const std::string path = colon == std::string::npos ? "/sys/class/net/" + name
                                                        : "/sys/class/infiniband/" + name.substr(0, colon) +
                                                              "/ports/" + name.substr(colon + 1);
    return !name.ends_with(':') && access(path.c_str(), F_OK) == 0;
}

// Devices are numbered, so eth1 is another device and not a slip for eth0.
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

// The choices in a syntax such as [auto|get_zcopy] or <yes|no|try>.
Names choices_in(std::string syntax)
{
    const std::size_t start = syntax.find_first_of("[<");
    if (!mentions(syntax, "|") || mentions(syntax, "<number>") || start == std::string::npos) {
        return {};
    }
    std::replace_if(
        syntax.begin(), syntax.end(),
        [](char letter) {
            return mentions("[]<>|", {&letter, 1});
        },
        ' ');
    return items_of(syntax.substr(start));
}

void judge(UcxSetting &setting, Standing standing, std::string remark, std::string fix = {})
{
    if (standing > setting.standing) {
        setting.standing = standing;
        setting.remark = std::move(remark);
        setting.fix = std::move(fix);
    }
}

std::string did_you_mean(const std::optional<std::string> &meant)
{
    return meant ? "Did you mean " + *meant + "?" : "";
}

} // namespace

std::string_view UcxSetting::stem() const noexcept
{
    constexpr std::string_view prefix = "UCX_";
    return std::string_view{typed.name}.substr(typed.name.find(prefix) + prefix.size());
}

std::optional<std::string> tidy_value(std::string_view typed, std::string_view syntax)
{
    std::string plain = lower_case(typed);
    if (mentions(syntax, "<number>")) {
        std::erase(plain, ' '); // it stands before a unit, not between items
    }
    const Names items = items_of(plain);
    if (items.empty()) {
        return std::nullopt;
    }
    const auto truth = truth_of(typed);
    if (truth && mentions(syntax, "<on|off")) {
        return *truth ? "on" : "off";
    }
    if (truth && mentions(syntax, "<y")) {
        return *truth ? "y" : "n";
    }
    return join(items, ",");
}

UcxSettings::UcxSettings()
{
    for (const char *prefix : {"UCX_", "MPI_UCX_"}) {
        for (const Variable &variable : variables_starting_with(prefix)) {
            settings_.push_back({variable, variable.value});
        }
    }
    for (UcxSetting &setting : settings_) {
        if (is_list(setting)) {
            tidy_list(setting);
        }
    }
    if (std::all_of(settings_.begin(), settings_.end(), is_list)) {
        return;
    }
    for (bool mended = true; mended;) {
        const std::vector<Rejection> rejections = rejected_values();
        mended = std::count_if(rejections.begin(), rejections.end(),
                               [this](const Rejection &one) { return mend(one); }) != 0;
    }
    for (UcxSetting &setting : settings_) {
        settle(setting);
    }
    check_names();
}

void UcxSettings::use(UcxSetting &setting, std::optional<std::string> clean)
{
    if (clean != setting.clean) {
        overrides_.set(setting.typed.name, clean);
        judge(setting, Standing::tidied, clean ? "read as " + *clean : "read as unset");
        setting.clean = std::move(clean);
    }
}

void UcxSettings::tidy_list(UcxSetting &setting)
{
    Names items = items_of(setting.typed.value);
    if (items.empty()) {
        use(setting, std::nullopt);
        return;
    }
    if (setting.stem() == "TLS") {
        use(setting, TransportList::parse(setting.typed.value).text());
        return;
    }
    for (std::string &item : items) {
        const std::string lower = lower_case(item);
        // Some devices do have capitals in their names.
        if (lower != item && !kernel_has_device(item)) {
            item = lower;
        }
    }
    use(setting, join(items, ","));
}

// A setting is first tidied. If UCX still refuses it, it is unset, so that the rest of its table is checked.
bool UcxSettings::mend(const Rejection &rejection)
{
    const auto setting = std::find_if(settings_.begin(), settings_.end(), [&](const UcxSetting &one) {
        return one.clean == rejection.value && one.stem().ends_with(rejection.field);
    });
    if (setting == settings_.end()) {
        return false;
    }
    auto clean = tidy_value(rejection.value, rejection.syntax);
    if (clean == setting->clean) {
        const Names choices = choices_in(rejection.syntax);
        judge(*setting, Standing::malformed, "UCX says \"" + rejection.words + "\"",
              did_you_mean(nearest(rejection.value, choices)));
        clean.reset();
    }
    use(*setting, std::move(clean));
    return true;
}

void UcxSettings::settle(UcxSetting &setting)
{
    const std::string stem{setting.stem()};
    if (setting.standing == Standing::malformed) {
        // Whether it matters is for UCX to say: it may belong to a transport that is not used.
        use(setting, setting.typed.value);
    } else if (setting.clean == "0" && stem.starts_with("MAX_") &&
               (stem.ends_with("_RAILS") || stem.ends_with("_LANES"))) {
        use(setting, "1");
        judge(setting, Standing::mistaken, "UCX can crash with none, so nbx uses 1");
    } else if (setting.standing == Standing::tidied && setting.clean &&
               setting.typed.name.starts_with("UCX_")) {
        set_if_global(stem, *setting.clean);
    }
}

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
            judge(setting, Standing::mistaken, remark, did_you_mean("UCX_" + *meant));
        } else {
            judge(setting, Standing::unused, remark);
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
            judge(setting, Standing::mistaken, "UCX has no transport called " + name,
                  did_you_mean(nearest(name, known_transport_names())));
        }
    }
}

// A list may name the devices of several kinds of host, so one that is absent is a mistake only if it looks
// like a slip, or if none is left.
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
        judge(setting, meant || absent == wanted ? Standing::mistaken : Standing::unused,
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

const UcxSetting *UcxSettings::first(Standing standing) const noexcept
{
    const auto found = std::find_if(settings_.begin(), settings_.end(),
                                    [&](const UcxSetting &one) { return one.standing == standing; });
    return found == settings_.end() ? nullptr : &*found;
}

std::string UcxSettings::choices() const
{
    Names assignments;
    for (const UcxSetting &setting : settings_) {
        if (is_list(setting) && setting.clean) {
            assignments.push_back(setting.typed.assignment());
        }
    }
    return join(assignments, " ");
}

Reason UcxSettings::reason_from(const UcxSetting &setting, Cause cause)
{
    return {cause,          "checking UCX's settings",
            setting.remark, setting.typed.assignment(),
            setting.fix,    is_list(setting) ? name_transports(host()) : ""};
}

Reason UcxSettings::blame_lists(Reason failure)
{
    compare_with({});
    const UcxSetting *slip = first(Standing::mistaken);
    failure.setting = choices();
    failure.offer = name_transports(host());
    if (slip != nullptr && is_list(*slip) && !slip->fix.empty()) {
        failure.fix = slip->fix;
    } else if (!failure.setting.empty()) {
        failure.fix =
            "Name transports and devices that this host has, or unset the setting to let UCX choose.";
    }
    return failure;
}

// UCX checks some values only when it uses them, and may or may not quote them then.
Reason UcxSettings::blame_values(Reason failure) const
{
    Names suspects;
    for (const UcxSetting &setting : settings_) {
        if (is_list(setting) || setting.standing > Standing::tidied) {
            continue;
        }
        if (setting.typed.value.size() > 3 && mentions(failure.words, setting.typed.value)) {
            failure.cause = Cause::bad_setting;
            failure.setting = setting.typed.assignment();
            return failure;
        }
        suspects.push_back(setting.typed.assignment());
    }
    if (!suspects.empty()) {
        failure.fix = "Try without " + join(suspects, " ") + ". " + fix_for(failure);
    }
    return failure;
}

Reason UcxSettings::blame(Reason failure)
{
    if (const UcxSetting *malformed = first(Standing::malformed);
        malformed != nullptr && mentions(failure.words, "Invalid value")) {
        return reason_from(*malformed, Cause::bad_setting);
    }
    if (failure.cause == Cause::no_transport) {
        return blame_lists(std::move(failure));
    }
    if (failure.cause == Cause::shm_full) {
        failure.setting = choices();
    }
    const bool is_unexplained = failure.cause == Cause::bad_setting || failure.cause == Cause::ucx_failed;
    return is_unexplained ? blame_values(std::move(failure)) : failure;
}

std::optional<Reason> UcxSettings::notice()
{
    for (const Standing standing : {Standing::malformed, Standing::mistaken}) {
        if (const UcxSetting *setting = first(standing)) {
            return reason_from(*setting, Cause::ignored_setting);
        }
    }
    return std::nullopt;
}

} // namespace nbx
