// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/context.hpp"

#include <span>
#include <string>

namespace nbx {

struct Priority {
    int value = 0;
    std::string basis; // what it rests on, for a person
};

// The priority that an initialised context earns. `foreign_fabric` is empty unless the window spans hosts
// and this one has such a fabric.
Priority priority_of(std::span<const Transport> transports, const std::string &foreign_fabric);

} // namespace nbx
