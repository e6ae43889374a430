// SPDX-License-Identifier: BSD-3-Clause
// Finds the UCX_ variables to blame for a failure.
#include "opal/mca/common/nbx/config/transports.hpp"
#include "opal/mca/common/nbx/ucx/settings.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>

namespace nbx {

using Standing = UcxSetting::Standing;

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
        if (setting.is_list() && setting.clean) {
            assignments.push_back(setting.typed.assignment());
        }
    }
    return join(assignments, " ");
}

Reason UcxSettings::reason_from(const UcxSetting &setting, Cause cause)
{
    return {cause,          "checking UCX's settings",
            setting.remark, setting.typed.assignment(),
            setting.fix,    setting.is_list() ? name_transports(host()) : ""};
}

Reason UcxSettings::blame_lists(Reason failure)
{
    compare_with({});
    const UcxSetting *mistake = first(Standing::mistaken);
    failure.setting = choices();
    failure.available = name_transports(host());
    if (mistake != nullptr && mistake->is_list() && !mistake->fix.empty()) {
        failure.fix = mistake->fix;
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
        if (setting.is_list() || setting.standing > Standing::tidied) {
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
