// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/config/environment.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <set>

#include <unistd.h>

namespace nbx {
namespace {

// unsetenv would shift the later entries under other threads, so an unset entry is renamed with this prefix.
constexpr std::string_view hidden = "NBX_HIDDEN=";

char **slot_of(std::string_view name) noexcept
{
    for (char **slot = environ; slot != nullptr && *slot != nullptr; ++slot) {
        const std::string_view entry{*slot};
        if ((entry.starts_with(name) && entry.substr(name.size()).starts_with('=')) ||
            (entry.starts_with(hidden) && entry.substr(hidden.size()) == name)) {
            return slot;
        }
    }
    return nullptr;
}

// Another thread may keep what getenv gave it, so an entry is never freed.
char *lasting(std::string entry)
{
    static std::mutex mutex;
    static auto *const entries = new std::set<std::string>;
    const std::lock_guard lock{mutex};
    return const_cast<char *>(entries->insert(std::move(entry)).first->c_str());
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
    std::for_each(originals_.rbegin(), originals_.rend(), [](const auto &original) {
        if (original.second == nullptr) {
            unsetenv(original.first.c_str());
        } else if (char **slot = slot_of(original.first)) {
            std::atomic_ref{*slot}.store(original.second);
        }
    });
}

void Overrides::set(const std::string &name, const std::optional<std::string> &value)
{
    if (value_of_variable(name.c_str()) == value) {
        return;
    }
    char **slot = slot_of(name);
    originals_.emplace_back(name, slot != nullptr ? *slot : nullptr);
    char *entry = lasting(value ? name + "=" + *value : std::string{hidden} + name);
    if (slot != nullptr) {
        std::atomic_ref{*slot}.store(entry);
    } else {
        putenv(entry);
    }
}

} // namespace nbx
