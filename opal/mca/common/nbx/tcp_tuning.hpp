// SPDX-License-Identifier: BSD-3-Clause
// UCX's TCP transport makes a system call for each 8 KiB of a long transfer, unless its segments are made
// larger.
#pragma once

#include "opal/mca/common/nbx/reason.hpp"

#include <cstdint>
#include <optional>
#include <string_view>

#include <ucp/api/ucp.h>

namespace nbx {

// In bytes. Zero without TCP.
struct TcpSegments {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
};

// Leaves alone what the user has set, in the environment or in UCX's configuration file.
Result<TcpSegments> enlarge_tcp_segments(ucp_config_t *config);

// Before 1.16, UCX's rendezvous over TCP is faster with messages than with its default, emulated puts. Asking
// for gets has that effect, and is the default where there is RDMA. Leaves alone what the user has set.
void tune_rendezvous(ucp_config_t *config);

// UCX crashes on a segment that is larger than its own.
std::optional<Reason> check_fit(const TcpSegments &ours, const TcpSegments &theirs, int their_rank);

// Whether a line of UCX's log is about our own request, and so no news to the user.
bool is_about_tcp_tuning(std::string_view line) noexcept;

} // namespace nbx
