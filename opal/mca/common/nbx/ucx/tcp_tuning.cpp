// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx/tcp_tuning.hpp"

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/ucx/catalogue.hpp"
#include "opal/mca/common/nbx/ucx/log.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cmath>

#include <ucs/sys/string.h>
extern "C" {
#include <ucs/config/parser.h>
}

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
// refuses the other. Returns whether either took it.
Result<bool> set_for_tcp(ucp_config_t *config, const std::string &field, const char *value)
{
    const LogCapture log;
    bool is_taken = false;
    for (const std::string &name : {field, "TCP_" + field}) {
        const ucs_status_t status = ucp_config_modify(config, name.c_str(), value);
        if (status != UCS_OK && status != UCS_ERR_NO_ELEM && status != UCS_ERR_INVALID_PARAM) {
            return log.failure(Cause::ucx_failed, "setting UCX_TCP_" + field, status);
        }
        is_taken = is_taken || status == UCS_OK;
    }
    return is_taken;
}

// A failure is an error, because the size is then unknown, and the peer address must state it.
std::optional<Reason> enlarge(ucp_config_t *config, const std::string &field, std::uint64_t &bytes)
{
    const auto is_taken = set_for_tcp(config, field, enlarged);
    if (!is_taken) {
        return is_taken.reason();
    }
    bytes = *is_taken ? enlarged_bytes : bytes;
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

std::optional<Reason> turn_off_tcp_keepalive(ucp_config_t *config)
{
    constexpr double ucx_default_seconds = 10;
    const auto values = values_in_effect("tcp", {"KEEPIDLE"});
    if (!values) {
        return values.reason();
    }
    double idle_seconds = 0;
    if (values->empty() || ucs_config_sscanf_time(values->front().c_str(), &idle_seconds, nullptr) == 0 ||
        std::abs(idle_seconds - ucx_default_seconds) > 0.01 || is_in_environment("TCP_KEEPIDLE") ||
        is_in_environment("TCP_KEEPCNT") || is_in_environment("TCP_KEEPINTVL")) {
        return std::nullopt;
    }
    const auto is_taken = set_for_tcp(config, "KEEPIDLE", "inf");
    return is_taken ? std::nullopt : std::optional{is_taken.reason()};
}

std::optional<Reason> turn_off_tcp_puts(ucp_config_t *config)
{
    if (is_in_environment("TCP_PUT_ENABLE")) {
        return std::nullopt;
    }
    const auto is_taken = set_for_tcp(config, "PUT_ENABLE", "n");
    return is_taken ? std::nullopt : std::optional{is_taken.reason()};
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
    return mentions(line, "X_SEG_SIZE=256K") || mentions(line, "KEEPIDLE=inf") ||
           mentions(line, "PUT_ENABLE=n");
}

} // namespace nbx
