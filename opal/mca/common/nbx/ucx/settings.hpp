// SPDX-License-Identifier: BSD-3-Clause
// Cleans the user's UCX_ variables before UCX reads them, and finds the mistakes to report.
#pragma once

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/ucx/catalogue.hpp"

namespace nbx {

struct UcxSetting {
    enum class Standing : std::uint8_t {
        valid,
        tidied,    // valid once cleaned
        unused,    // not a setting of this UCX, or it names hardware that is not here
        mistaken,  // UCX takes it, but cannot do what was meant
        malformed, // UCX refuses it
    };

    Variable typed;
    std::optional<std::string> clean; // nothing stands for unset
    Standing standing = Standing::valid;
    std::string remark{};
    std::string fix{};

    std::string_view stem() const noexcept; // the name after "UCX_"
    bool is_list() const;                   // of transports or devices
    // Has no effect unless the new standing is worse than the present one.
    void judge(Standing new_standing, std::string new_remark, std::string new_fix = {});
};

// A value that UCX refused, in the form that its syntax asks for. Nothing stands for unset.
std::optional<std::string> tidy_value(std::string_view typed, std::string_view syntax);

// While this lives, the environment holds the clean forms.
class UcxSettings {
public:
    UcxSettings();

    // Judges the lists of transports and devices against those that a context got.
    void compare_with(std::span<const Transport> in_use);

    const std::vector<UcxSetting> &all() const noexcept { return settings_; }
    // The variables that choose transports and devices, as typed.
    std::string choices() const;
    // Adds to a failure of UCX the settings to blame, what the host offers, and the fix.
    Reason blame(Reason failure);
    // A mistake to report even though UCX works.
    std::optional<Reason> notice();

private:
    void tidy_list(UcxSetting &setting);
    bool mend(const Rejection &rejection);
    void apply_last_checks(UcxSetting &setting);
    void check_names();
    void check_transports(UcxSetting &setting, std::span<const Transport> in_use);
    void check_devices(UcxSetting &setting, std::span<const Transport> in_use);
    void use(UcxSetting &setting, std::optional<std::string> clean);
    Reason reason_from(const UcxSetting &setting, Cause cause);
    Reason blame_lists(Reason failure);
    Reason blame_values(Reason failure) const;
    const UcxSetting *first(UcxSetting::Standing standing) const noexcept;
    const std::vector<Transport> &host();

    std::vector<UcxSetting> settings_;
    std::optional<std::vector<Transport>> host_;
    Overrides overrides_;
};

} // namespace nbx
