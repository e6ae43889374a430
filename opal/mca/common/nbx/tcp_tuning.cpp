// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/tcp_tuning.hpp"

#include "opal/mca/common/nbx/environment.hpp"
#include "opal/mca/common/nbx/ucx_catalogue.hpp"
#include "opal/mca/common/nbx/ucx_log.hpp"
#include "opal/mca/common/nbx/wording.hpp"

#include <algorithm>

#include <ucs/sys/string.h>

namespace nbx {
namespace {

constexpr std::uint64_t kibibyte = 1024;
constexpr TcpSegments ucx_defaults{8 * kibibyte, 64 * kibibyte};
constexpr std::uint64_t enlarged_bytes = 256 * kibibyte;
constexpr const char *enlarged = "256K";

std::uint64_t size_in(const std::string &value) noexcept
{
    std::size_t bytes = 0;
    ucs_str_to_memunits(value.c_str(), &bytes);
    return bytes;
}

bool is_in_environment(std::string_view field)
{
    const std::vector<Variable> variables = variables_starting_with("UCX_");
    return std::any_of(variables.begin(), variables.end(),
                       [&](const Variable &one) { return one.name.ends_with(field); });
}

// Older releases want a transport's setting without its prefix, and newer ones with it. Each ignores or
// refuses the other. Any other failure leaves us not knowing the size, which we must announce.
std::optional<Reason> enlarge(ucp_config_t *config, const std::string &field, std::uint64_t &bytes)
{
    const LogCapture log;
    for (const std::string &name : {field, "TCP_" + field}) {
        const ucs_status_t status = ucp_config_modify(config, name.c_str(), enlarged);
        if (status == UCS_OK) {
            bytes = enlarged_bytes;
        } else if (status != UCS_ERR_NO_ELEM && status != UCS_ERR_INVALID_PARAM) {
            return log.failure(Cause::ucx_failed, "enlarging UCX's TCP segments", status);
        }
    }
    return std::nullopt;
}

} // namespace

Result<TcpSegments> enlarge_tcp_segments(ucp_config_t *config)
{
    const auto values = values_in_effect("tcp", {"TX_SEG_SIZE", "RX_SEG_SIZE"});
    if (!values) {
        return values.reason();
    }
    if (values->empty()) {
        return TcpSegments{};
    }
    TcpSegments segments{size_in(values->front()), size_in(values->back())};
    if (segments.received != ucx_defaults.received || is_in_environment("RX_SEG_SIZE")) {
        return segments;
    }
    auto failure = enlarge(config, "RX_SEG_SIZE", segments.received);
    if (!failure && segments.received == enlarged_bytes && segments.sent == ucx_defaults.sent &&
        !is_in_environment("TX_SEG_SIZE")) {
        failure = enlarge(config, "TX_SEG_SIZE", segments.sent);
    }
    if (failure) {
        return *failure;
    }
    return segments;
}

void tune_rendezvous(ucp_config_t *config)
{
    if (loaded_ucx_version() >= UcxVersion{1, 16, 0} || is_in_environment("RNDV_SCHEME")) {
        return;
    }
    // A failure only costs speed.
    if (const auto scheme = value_in(config, "RNDV_SCHEME"); scheme && *scheme == "auto") {
        ucp_config_modify(config, "RNDV_SCHEME", "get_zcopy");
    }
}

std::optional<Reason> check_fit(const TcpSegments &ours, const TcpSegments &theirs, int their_rank)
{
    if (ours.received == 0 || theirs.sent <= ours.received) {
        return std::nullopt;
    }
    const std::string other = "rank " + std::to_string(their_rank);
    return Reason{Cause::unreachable, "connecting to " + other,
                  other + " sends TCP segments of " + name_size(theirs.sent) + ", and this rank takes " +
                      name_size(ours.received),
                  "UCX_TCP_RX_SEG_SIZE", "Set it to the same value on every rank, or on none."};
}

bool is_about_tcp_tuning(std::string_view line) noexcept
{
    return line.find("X_SEG_SIZE=256K") != std::string_view::npos;
}

} // namespace nbx
