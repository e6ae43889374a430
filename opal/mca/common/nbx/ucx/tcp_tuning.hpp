// SPDX-License-Identifier: BSD-3-Clause
// Where nbx changes the defaults of UCX's TCP transport. It leaves alone what the user has set in the
// environment, and any value in UCX's configuration file that is not UCX's default.
#pragma once

#include "opal/mca/common/nbx/report/reason.hpp"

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

// By default UCX makes a system call for each 8 KiB of a long transfer.
Result<TcpSegments> enlarge_tcp_segments(ucp_config_t *config);

// UCX's keep-alive closes an idle connection whose link was down for half a minute, which a job on Open MPI's
// own TCP survives. The launcher notices a host that has really gone.
std::optional<Reason> turn_off_tcp_keepalive(ucp_config_t *config);

// Without TCP's own puts, UCX emulates them with active messages, which costs a copy but avoids two crashes.
// A process crashes if it makes its first endpoint to a peer whose put is still arriving. And where cma is
// forbidden, the puts earn TCP a lane to local peers, and UCX 1.13 crashes when a peer connects through that
// lane to a process that has no endpoint to it.
std::optional<Reason> turn_off_tcp_puts(ucp_config_t *config);

// Before 1.16, UCX's rendezvous over TCP uses TCP's own puts, which are slower than active messages. Asking
// for get_zcopy makes it fall back to active messages, and is the default anyway where there is RDMA.
void tune_rendezvous(ucp_config_t *config);

// Refuses a peer that sends larger segments than we receive, because UCX would crash on one.
std::optional<Reason> check_fit(const TcpSegments &ours, const TcpSegments &theirs, int their_rank);

// Whether a line of UCX's log is about one of these changes, and so should not be shown to the user.
bool is_about_tcp_tuning(std::string_view line) noexcept;

} // namespace nbx
