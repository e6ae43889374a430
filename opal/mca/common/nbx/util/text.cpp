// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace nbx {

std::string name_ranks(std::span<const int> ranks)
{
    constexpr std::size_t max_runs = 8;
    std::vector<std::string> runs;
    std::size_t next = 0;
    while (next < ranks.size() && runs.size() < max_runs) {
        const std::size_t first = next++;
        while (next < ranks.size() && ranks[next] == ranks[next - 1] + 1) {
            ++next;
        }
        runs.push_back(std::to_string(ranks[first]));
        if (next - first > 1) {
            runs.back().append("-").append(std::to_string(ranks[next - 1]));
        }
    }
    const std::string rest =
        next < ranks.size() ? " and " + std::to_string(ranks.size() - next) + " more" : "";
    return (ranks.size() == 1 ? "rank " : "ranks ") + join(runs, ", ") + rest;
}

std::string name_some(std::span<const std::string> names, std::size_t limit)
{
    const std::string shown = join(names.first(std::min(limit, names.size())), ", ");
    return names.size() <= limit ? shown : shown + " and " + std::to_string(names.size() - limit) + " more";
}

std::string name_size(std::uint64_t bytes)
{
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    constexpr double step = 1024;
    auto amount = static_cast<double>(bytes);
    if (amount < step) {
        return std::to_string(bytes) + " bytes";
    }
    std::size_t unit = 0;
    for (amount /= step; amount >= step; amount /= step) {
        ++unit;
    }
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%.4g %s", amount, units[unit]);
    return digits.data();
}

std::string join(std::span<const std::string> parts, std::string_view separator)
{
    std::string joined;
    for (const std::string &part : parts) {
        joined.append(&part == parts.data() ? "" : separator).append(part);
    }
    return joined;
}

std::string wrap(std::string_view text, std::size_t indent, std::size_t width)
{
    const std::size_t room = width - std::min(indent, width / 2);
    std::string wrapped;
    while (text.size() > room) {
        const std::size_t before = text.rfind(' ', room);
        const std::size_t gap = before != std::string_view::npos ? before : text.find(' ');
        if (gap == std::string_view::npos) {
            break;
        }
        wrapped.append(text.substr(0, gap)).append("\n").append(indent, ' ');
        text.remove_prefix(gap + 1);
    }
    return wrapped.append(text);
}

} // namespace nbx
