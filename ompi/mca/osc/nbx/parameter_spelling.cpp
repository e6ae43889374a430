// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/parameter_spelling.hpp"

#include "opal/mca/common/nbx/spelling.hpp"

#include <algorithm>
#include <cstdlib>

namespace nbx::osc {
namespace {

constexpr std::string_view mca_prefix = "OMPI_MCA_";
constexpr std::string_view our_prefix = "OMPI_MCA_osc_nbx_";

// A script that was written for osc/ucx may set these.
bool is_stock_without_meaning(std::string_view name)
{
    return holds(items_of("enable_nonblocking_accumulate enable_wpool_thread_multiple "
                          "outstanding_ops_flush_threshold backing_directory"),
                 name);
}

std::optional<std::string> clean_number(const std::string &typed)
{
    const Names items = items_of(typed);
    char *end = nullptr;
    if (items.size() != 1) {
        return std::nullopt;
    }
    const long number = std::strtol(items.front().c_str(), &end, 0);
    return *end == '\0' && number == static_cast<int>(number) ? std::optional{std::to_string(number)}
                                                              : std::nullopt;
}

std::optional<std::string> clean_form(const std::string &typed, nbx_parameter_kind_t kind)
{
    if (const auto truth = truth_of(typed)) {
        return *truth ? "1" : "0";
    }
    auto number = clean_number(typed);
    return number && kind == NBX_PARAMETER_BOOL ? (number == "0" ? "0" : "1") : number;
}

Reason mistake_in(const Variable &variable, std::string words, std::string fix = {})
{
    return {Cause::ignored_setting, "reading osc/nbx's parameters", std::move(words),
            variable.assignment().substr(mca_prefix.size()), std::move(fix)};
}

std::optional<Reason> tidy_one(const Variable &variable, std::span<const nbx_parameter_t> known,
                               Overrides &environment)
{
    const std::string name = variable.name.substr(our_prefix.size());
    const auto parameter = std::find_if(known.begin(), known.end(),
                                        [&](const nbx_parameter_t &one) { return name == one.name; });
    if (parameter == known.end()) {
        if (is_stock_without_meaning(name)) {
            return std::nullopt;
        }
        Names names;
        std::transform(known.begin(), known.end(), std::back_inserter(names),
                       [](const nbx_parameter_t &one) { return one.name; });
        const auto meant = nearest(name, names);
        return mistake_in(variable, "there is no such parameter",
                          meant ? "Did you mean osc_nbx_" + *meant + "?"
                                : "ompi_info --param osc nbx --level 9 lists them.");
    }
    if (items_of(variable.value).empty()) {
        environment.set(variable.name, std::nullopt);
    } else if (parameter->kind != NBX_PARAMETER_TEXT) {
        const auto clean = clean_form(variable.value, parameter->kind);
        environment.set(variable.name, clean);
        if (!clean) {
            return mistake_in(variable, parameter->kind == NBX_PARAMETER_BOOL
                                            ? "it takes true or false, so the default applies"
                                            : "it takes a whole number, so the default applies");
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Reason> tidy_parameters(std::span<const nbx_parameter_t> known, Overrides &environment)
{
    std::optional<Reason> first;
    for (const Variable &variable : variables_starting_with(our_prefix)) {
        auto mistake = tidy_one(variable, known, environment);
        if (!first) {
            first = std::move(mistake);
        }
    }
    return first;
}

} // namespace nbx::osc
