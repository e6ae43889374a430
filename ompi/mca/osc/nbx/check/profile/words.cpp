// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/profile/words.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>

namespace nbx::osc::check {
namespace {

// The largest shares first, down to one percent.
std::string name_shares(std::span<const std::uint64_t> counts, std::span<const char *const> names)
{
    const std::uint64_t total = std::accumulate(counts.begin(), counts.end(), std::uint64_t{0});
    std::multimap<std::uint64_t, const char *, std::greater<>> by_count;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (share_of(counts[index], total) >= 0.01) {
            by_count.emplace(counts[index], names[index]);
        }
    }
    std::vector<std::string> parts;
    for (const auto &[count, name] : by_count) {
        parts.push_back(count == total ? name : text(name, " ", name_share(share_of(count, total))));
    }
    return join(parts, ", ");
}

} // namespace

// to_chars does not follow the program's locale.
std::string name_seconds(double seconds)
{
    const auto in = [](double value, const char *unit) {
        std::array<char, 32> digits{};
        std::to_chars(digits.begin(), digits.end() - 1, value, std::chars_format::fixed, value < 10 ? 1 : 0);
        return text(digits.data(), unit);
    };
    if (seconds >= 1) {
        return in(seconds, " s");
    }
    return seconds >= 1e-3 ? in(seconds * 1e3, " ms") : in(seconds * 1e6, " us");
}

std::string name_share(double share)
{
    return text(std::lround(100 * share), "%");
}

std::string name_count(std::uint64_t count)
{
    std::string digits = std::to_string(count);
    for (std::size_t end = digits.size(); end > 3; end -= 3) {
        digits.insert(end - 3, 1, ',');
    }
    return digits;
}

std::string name_routes(const CallFigures &figures)
{
    return name_shares(figures.routes, route_names);
}

std::string name_sizes(const CallFigures &figures)
{
    return name_shares(figures.sizes, size_names);
}

std::string name_busiest_targets(const WindowFigures &figures)
{
    const auto targets = figures.busiest_targets();
    Traffic all;
    for (const auto &[rank, traffic] : targets) {
        all += traffic;
    }
    std::vector<std::string> parts;
    for (const auto &[rank, traffic] : std::span{targets}.first(std::min<std::size_t>(targets.size(), 3))) {
        parts.push_back(
            text("rank ", rank, " (", name_share(share_of(traffic.operations, all.operations)), ")"));
    }
    return parts.empty() ? "none" : join(parts, ", ");
}

std::string describe_job(const Profile &profile)
{
    Tallies all;
    for (const auto &[label, figures] : profile.windows) {
        all += figures.tallies;
    }
    const std::uint64_t waited = all.all_calls().nanoseconds;
    return text(profile.ranks, profile.ranks == 1 ? " rank" : " ranks", " ran for ",
                name_seconds(static_cast<double>(profile.nanoseconds) / 1e9), ", and spent ",
                name_share(profile.share_of_run(waited)),
                " of that in one-sided calls: ", name_count(all.operations().count), " operations moved ",
                name_size(all.operations().bytes), ".",
                profile.ranks_heard < profile.ranks
                    ? text(" Only ", profile.ranks_heard, " of the ranks sent their figures.")
                    : "");
}

std::vector<Row> rows_of(const Profile &profile, const Tallies &tallies)
{
    std::vector<Row> rows;
    for (std::size_t call = 0; call < NBX_CALL_COUNT; ++call) {
        if (const CallFigures &figures = tallies.calls[call]; figures.count != 0) {
            rows.push_back(
                {call_names[call], name_count(figures.count), is_access(call) ? name_size(figures.bytes) : "",
                 figures.nanoseconds != 0 ? name_seconds(profile.seconds_per_rank(figures.nanoseconds)) : "",
                 figures.round_trips != 0 ? name_count(figures.round_trips) : "", name_routes(figures),
                 name_sizes(figures)});
        }
    }
    return rows;
}

} // namespace nbx::osc::check
