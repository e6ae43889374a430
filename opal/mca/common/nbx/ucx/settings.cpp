// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx/settings.hpp"

#include "opal/mca/common/nbx/config/transports.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <functional>

namespace nbx {
namespace {

using Standing = UcxSetting::Standing;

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

} // namespace

std::string_view UcxSetting::stem() const noexcept
{
    constexpr std::string_view prefix = "UCX_";
    return std::string_view{typed.name}.substr(typed.name.find(prefix) + prefix.size());
}

bool UcxSetting::is_list() const
{
    return holds(items_of("TLS NET_DEVICES SHM_DEVICES ACC_DEVICES SELF_DEVICES"), stem());
}

void UcxSetting::judge(Standing new_standing, std::string new_remark, std::string new_fix)
{
    if (new_standing > standing) {
        standing = new_standing;
        remark = std::move(new_remark);
        fix = std::move(new_fix);
    }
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
        if (setting.is_list()) {
            tidy_list(setting);
        }
    }
    if (std::all_of(settings_.begin(), settings_.end(), std::mem_fn(&UcxSetting::is_list))) {
        return;
    }
    for (bool mended = true; mended;) {
        const std::vector<Rejection> rejections = rejected_values();
        mended = std::count_if(rejections.begin(), rejections.end(),
                               [this](const Rejection &one) { return mend(one); }) != 0;
    }
    for (UcxSetting &setting : settings_) {
        apply_last_checks(setting);
    }
    check_names();
}

void UcxSettings::use(UcxSetting &setting, std::optional<std::string> clean)
{
    if (clean != setting.clean) {
        overrides_.set(setting.typed.name, clean);
        setting.judge(Standing::tidied, clean ? "read as " + *clean : "read as unset");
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
        setting->judge(Standing::malformed, "UCX says \"" + rejection.words + "\"",
                       did_you_mean(nearest(rejection.value, choices)));
        clean.reset();
    }
    use(*setting, std::move(clean));
    return true;
}

void UcxSettings::apply_last_checks(UcxSetting &setting)
{
    const std::string stem{setting.stem()};
    if (setting.standing == Standing::malformed) {
        // Restores the bad value and lets UCX decide, since it may belong to a transport that is not used.
        use(setting, setting.typed.value);
    } else if (setting.clean == "0" && stem.starts_with("MAX_") &&
               (stem.ends_with("_RAILS") || stem.ends_with("_LANES"))) {
        use(setting, "1");
        setting.judge(Standing::mistaken, "UCX can crash with none, so nbx uses 1");
    } else if (setting.standing == Standing::tidied && setting.clean &&
               setting.typed.name.starts_with("UCX_")) {
        set_if_global(stem, *setting.clean);
    }
}

} // namespace nbx
