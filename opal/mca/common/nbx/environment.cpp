// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/environment.hpp"

#include <algorithm>
#include <cstdlib>

#include <unistd.h>

namespace nbx {
namespace {

void assign(const std::string &name, const std::optional<std::string> &value) noexcept
{
    if (value) {
        setenv(name.c_str(), value->c_str(), 1);
    } else {
        unsetenv(name.c_str());
    }
}

} // namespace

std::string Variable::assignment() const
{
    const bool needs_quotes = value.find_first_of(" \t;*") != std::string::npos;
    return name + (needs_quotes ? "='" + value + "'" : "=" + value);
}

std::optional<std::string> value_of_variable(const char *name)
{
    const char *value = std::getenv(name);
    return value != nullptr ? std::optional<std::string>{value} : std::nullopt;
}

std::vector<Variable> variables_starting_with(std::string_view prefix)
{
    std::vector<Variable> variables;
    for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
        const std::string_view text{*entry};
        const std::size_t sign = text.find('=');
        if (text.starts_with(prefix) && sign != std::string_view::npos) {
            variables.push_back({std::string{text.substr(0, sign)}, std::string{text.substr(sign + 1)}});
        }
    }
    std::sort(variables.begin(), variables.end(),
              [](const Variable &one, const Variable &other) { return one.name < other.name; });
    return variables;
}

Overrides::~Overrides()
{
    std::for_each(originals_.rbegin(), originals_.rend(),
                  [](const auto &original) { assign(original.first, original.second); });
}

void Overrides::set(const std::string &name, const std::optional<std::string> &value)
{
    const auto original = value_of_variable(name.c_str());
    // Other threads may be reading the environment, so it is left alone where it can be.
    if (original != value) {
        originals_.emplace_back(name, original);
        assign(name, value);
    }
}

} // namespace nbx
