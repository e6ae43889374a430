// SPDX-License-Identifier: BSD-3-Clause
// UCX's TCP transport makes a system call for each 8 KiB of a long transfer, unless its segments are made
// larger.
#pragma once

#include <string_view>

#include <ucp/api/ucp.h>

namespace nbx {

// Leaves alone what the user has set, in the environment or in UCX's configuration file.
void enlarge_tcp_segments(ucp_config_t *config);

// Whether a line of UCX's log is about our own request, and so no news to the user.
bool is_about_tcp_tuning(std::string_view line) noexcept;

} // namespace nbx
