// SPDX-License-Identifier: BSD-3-Clause
// The environment, which is the only way to set some things in UCX and Open MPI.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace nbx {

struct Variable {
    std::string name;
    std::string value;

    // As one would type it: UCX_TLS='tcp, self'.
    std::string assignment() const;
};

std::optional<std::string> value_of_variable(const char *name);

// In the order of their names.
std::vector<Variable> variables_starting_with(std::string_view prefix);

// Changes variables, and puts the user's values back when it goes. Changing or unsetting a variable that
// exists only swaps one pointer, so it is safe while other threads call getenv. Adding one is not: only
// programs of our own may do that.
class Overrides {
public:
    Overrides() = default;
    Overrides(const Overrides &) = delete;
    Overrides &operator=(const Overrides &) = delete;
    ~Overrides();

    // With no value, the variable is unset.
    void set(const std::string &name, const std::optional<std::string> &value);

private:
    std::vector<std::pair<std::string, char *>> originals_; // the entries, or null where there was none
};

} // namespace nbx
