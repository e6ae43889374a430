// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/config/parameters.hpp"

#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/util/spelling.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace nbx {
namespace {

constexpr std::string_view mca_prefix = "OMPI_MCA_";

std::string prefix_of(const nbx_parameter_table_t &table)
{
    return text(table.framework, "_nbx_");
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

// Takes "65536", "64K", "64 KiB" and "inf". Every unit is a power of 1024, as in Open MPI and UCX.
std::optional<std::string> clean_size(const std::string &typed)
{
    constexpr std::int64_t max_size = INT64_MAX;
    const std::string size = lower_case(join(items_of(typed), " "));
    char *end = nullptr;
    const std::int64_t number = std::strtoll(size.c_str(), &end, 0);
    if (end == size.c_str() || number < 0) {
        return size == "inf" ? std::optional{std::to_string(max_size)} : std::nullopt;
    }
    const std::string unit = *end == ' ' ? end + 1 : end;
    int shift = 0;
    for (const char *spellings : {"b bytes", "k kb kib", "m mb mib", "g gb gib"}) {
        if (unit.empty() || holds(items_of(spellings), unit)) {
            return std::to_string(number > max_size >> shift ? max_size : number << shift);
        }
        shift += 10;
    }
    return std::nullopt;
}

const char *name_values_of(nbx_parameter_kind_t kind) noexcept
{
    switch (kind) {
    case NBX_PARAMETER_BOOL: return "true or false";
    case NBX_PARAMETER_SIZE: return "a size such as 4096, 64K or inf";
    default: return "a whole number";
    }
}

std::optional<std::string> clean_form(const std::string &typed, nbx_parameter_kind_t kind)
{
    if (kind == NBX_PARAMETER_SIZE) {
        return clean_size(typed);
    }
    if (const auto truth = truth_of(typed)) {
        return *truth ? "1" : "0";
    }
    auto number = clean_number(typed);
    return number && kind == NBX_PARAMETER_BOOL ? (number == "0" ? "0" : "1") : number;
}

Reason mistake_in(const Variable &variable, const nbx_parameter_table_t &table, std::string words,
                  std::string fix = {})
{
    return {Cause::ignored_setting, text("reading ", table.framework, "/nbx's parameters"), std::move(words),
            variable.assignment().substr(mca_prefix.size()), std::move(fix)};
}

std::string advice_for_unknown(const std::string &name, const nbx_parameter_table_t &table)
{
    Names names;
    std::transform(table.parameters, table.parameters + table.count, std::back_inserter(names),
                   [](const nbx_parameter_t &one) { return one.name; });
    const auto meant = nearest(name, names);
    return meant ? did_you_mean(prefix_of(table) + *meant)
                 : text("ompi_info --param ", table.framework, " nbx --level 9 lists them.");
}

std::optional<Reason> tidy_one(const Variable &variable, const nbx_parameter_table_t &table,
                               Overrides &environment)
{
    const std::span known{table.parameters, table.count};
    const std::string name = variable.name.substr(mca_prefix.size() + prefix_of(table).size());
    const auto parameter = std::find_if(known.begin(), known.end(),
                                        [&](const nbx_parameter_t &one) { return name == one.name; });
    if (parameter == known.end()) {
        if (holds(items_of(table.without_meaning), name)) {
            return std::nullopt;
        }
        return mistake_in(variable, table, "there is no such parameter", advice_for_unknown(name, table));
    }
    if (items_of(variable.value).empty()) {
        environment.set(variable.name, std::nullopt);
    } else if (parameter->kind != NBX_PARAMETER_TEXT) {
        const auto clean = clean_form(variable.value, parameter->kind);
        environment.set(variable.name, clean);
        if (!clean) {
            return mistake_in(variable, table,
                              text("it takes ", name_values_of(parameter->kind), ", so the default applies"));
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Reason> tidy_parameters(const nbx_parameter_table_t &table, Overrides &environment)
{
    std::optional<Reason> first;
    for (const Variable &variable : variables_starting_with(text(mca_prefix, prefix_of(table)))) {
        auto mistake = tidy_one(variable, table, environment);
        if (!first) {
            first = std::move(mistake);
        }
    }
    return first;
}

std::optional<Reason> register_parameters(const nbx_parameter_table_t &table) noexcept
{
    Overrides environment;
    std::optional<Reason> mistake;
    try {
        mistake = tidy_parameters(table, environment);
    } catch (const std::exception &) {
        mistake.reset(); // Open MPI then judges them as typed
    }
    nbx_register_as_typed(&table);
    return mistake;
}

} // namespace nbx
