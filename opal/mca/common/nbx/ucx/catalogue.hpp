// SPDX-License-Identifier: BSD-3-Clause
// The loaded UCX's transports and settings. Its tables differ between releases, so we parse what it prints.
#pragma once

#include "opal/mca/common/nbx/ucx/context.hpp"
#include "opal/mca/common/nbx/util/spelling.hpp"

#include <array>

namespace nbx {

// Major, minor and release. Of all these calls, only this one is safe in a release that we do not know.
using UcxVersion = std::array<unsigned, 3>;
UcxVersion loaded_ucx_version() noexcept;

// Every transport on this host, whatever UCX_TLS and UCX_NET_DEVICES say. Slow: it opens each device.
std::vector<Transport> transports_of_host();

// `name` is UCX's, such as eth0 or mlx5_0:1. This is much quicker than transports_of_host().
bool kernel_has_device(const std::string &name);

// The names of UCX's settings, without "UCX_".
Names setting_names();
Names parse_setting_names(std::string_view printed, std::string_view prefix);

// Settings of a transport whose component has its name, such as tcp, from the environment or UCX's
// configuration file. Empty if UCX lacks the transport, or cannot parse its settings.
Result<Names> values_in_effect(const char *transport, const Names &fields);

// UCP's own settings, from the environment and UCX's configuration file.
Result<ConfigHandle> read_ucp_settings();
// One of them, such as TLS. Empty if this release lacks it.
Result<std::string> value_in(const ucp_config_t *config, const std::string &field);

// UCX reads its global settings when it is loaded, and skips those that it cannot parse. This sets one later.
// Any other name is ignored.
void set_if_global(const std::string &name, const std::string &value);

// A value in the environment that UCX cannot parse.
struct Rejection {
    std::string field; // the end of the variable's name
    std::string value;
    std::string syntax;
    std::string words;
};

// UCX stops at the first bad value in each of its tables, so call this again after correcting those.
std::vector<Rejection> rejected_values();
std::optional<Rejection> parse_rejection(const std::string &line);

} // namespace nbx
