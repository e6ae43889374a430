// SPDX-License-Identifier: BSD-3-Clause
// Figures in words, for the summary, the page and the advice.
#pragma once

#include "ompi/mca/osc/nbx/check/profile/figures.hpp"

namespace nbx::osc::check {

// "1.25 s", "310 ms", "4.2 us"
std::string name_seconds(double seconds);
// "98%"
std::string name_share(double share);
// "21,000,000"
std::string name_count(std::uint64_t count);

// "mapped", or "message 70%, rma 30%". Empty for a call that moves no data.
std::string name_routes(const CallFigures &figures);
std::string name_sizes(const CallFigures &figures);
// "rank 0 (62%), rank 3 (20%)"
std::string name_busiest_targets(const WindowFigures &figures);

inline double share_of(std::uint64_t part, std::uint64_t whole) noexcept
{
    return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

// The first sentence of the summary and of the page.
std::string describe_job(const Profile &profile);

inline constexpr std::array column_names{"call",        "count",    "bytes", "time a rank",
                                         "round trips", "protocol", "sizes"};
using Row = std::array<std::string, column_names.size()>;
// One for each call that was made.
std::vector<Row> rows_of(const Profile &profile, const Tallies &tallies);

} // namespace nbx::osc::check
