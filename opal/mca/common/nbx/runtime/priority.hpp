// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/shm/queue.hpp"
#include "opal/mca/common/nbx/ucx/context.hpp"

#include <span>
#include <string>

namespace nbx {

// The priority where nbx can serve, but any stock component would do better.
inline constexpr int below_stock = 4;

struct Priority {
    int value = 0;
    std::string basis; // why it has this value, for verbose output
};

// Identifies a client of the runtime, and holds those of its MCA parameters that decide its priority.
struct Preferences {
    int priority = -1;           // if negative, the context's transports decide
    std::string tls = "any";     // nbx serves only if the context has one of these transports
    std::string devices = "any"; // patterns; the priority is low unless a device's driver matches one
    const char *framework = "";  // the prefix of the parameters' names
    ClientId client_id{};
    bool uses_rendezvous = false; // whether the client has UCX move long active messages

    // The full name of a parameter such as "tls".
    std::string name_of(const char *parameter) const;
};

inline const char *list_or_any(const char *typed) noexcept
{
    return typed != nullptr ? typed : "any";
}

std::optional<Reason> check_allowed(std::span<const Transport> transports, const Preferences &preferences);

// `foreign_fabric` is empty unless the ranks span hosts and this host has a fabric that UCX does not drive.
Priority priority_of(std::span<const Transport> transports, const std::string &foreign_fabric,
                     const Preferences &preferences = {});

} // namespace nbx
