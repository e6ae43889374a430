// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/tcp_tuning.hpp"

#include "opal/mca/common/nbx/environment.hpp"
#include "opal/mca/common/nbx/ucx_catalogue.hpp"

#include <algorithm>

namespace nbx {
namespace {

constexpr const char *segment_size = "256K";

bool is_at_default(const std::string &values, const std::string &field, const char *ucx_default)
{
    const std::vector<Variable> variables = variables_starting_with("UCX_");
    return values.find("UCX_TCP_" + field + "=" + ucx_default + "\n") != std::string::npos &&
           std::none_of(variables.begin(), variables.end(),
                        [&](const Variable &one) { return one.name.ends_with(field); });
}

// Older releases want a transport's setting without its prefix, and newer ones with it. Each ignores the
// other.
void enlarge(ucp_config_t *config, const std::string &field)
{
    ucp_config_modify(config, field.c_str(), segment_size);
    ucp_config_modify(config, ("TCP_" + field).c_str(), segment_size);
}

} // namespace

// A receiver's segment must hold a sender's.
void enlarge_tcp_segments(ucp_config_t *config)
{
    const std::string values = values_in_effect();
    if (is_at_default(values, "RX_SEG_SIZE", "64K")) {
        enlarge(config, "RX_SEG_SIZE");
        if (is_at_default(values, "TX_SEG_SIZE", "8K")) {
            enlarge(config, "TX_SEG_SIZE");
        }
    }
}

bool is_about_tcp_tuning(std::string_view line) noexcept
{
    return line.find("X_SEG_SIZE=256K") != std::string_view::npos;
}

} // namespace nbx
