// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/context.hpp"
#include "opal/mca/common/nbx/message.hpp"

#include <span>
#include <string>

namespace nbx {

// Where nbx can serve, but any stock component would do better.
inline constexpr int below_osc_rdma = 4;

struct Priority {
    int value = 0;
    std::string basis; // what it rests on, for a person
};

// The parameters that bear on the priority, as typed.
struct Preferences {
    int priority = -1;           // negative: take it from the context
    std::string tls = "any";     // nbx serves only if the context has one of these transports
    std::string devices = "any"; // patterns; nbx steps back unless a device has such a driver
    Service service = Service::one_sided;

    // "osc_nbx_tls"
    std::string name_of(const char *parameter) const;
};

inline const char *list_or_any(const char *typed) noexcept
{
    return typed != nullptr ? typed : "any";
}

std::optional<Reason> check_allowed(std::span<const Transport> transports, const Preferences &preferences);

// The priority that an initialised context earns. `foreign_fabric` is empty unless the window spans hosts
// and this one has such a fabric.
Priority priority_of(std::span<const Transport> transports, const std::string &foreign_fabric,
                     const Preferences &preferences = {});

} // namespace nbx
