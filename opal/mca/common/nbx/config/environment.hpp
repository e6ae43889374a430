// SPDX-License-Identifier: BSD-3-Clause
// The environment, which is the only way to set some things in UCX and Open MPI.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "opal/mca/common/nbx/util/handle.hpp"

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

// Changes variables, and restores the user's values when it is destroyed. Changing or unsetting a variable
// only swaps one pointer, so other threads may call getenv meanwhile. Adding a variable is not thread-safe,
// so only nbx's own programs may do that.
class Overrides : Immovable {
public:
    ~Overrides();

    // With no value, the variable is unset.
    void set(const std::string &name, const std::optional<std::string> &value);

private:
    std::vector<std::pair<std::string, char *>> originals_; // the entries, or null where there was none
};

} // namespace nbx
