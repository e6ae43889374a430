// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/profile/advice.hpp"
#include "ompi/mca/osc/nbx/check/profile/formats.hpp"
#include "ompi/mca/osc/nbx/check/quoting.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

namespace nbx::osc::check {
namespace {

using Items = std::vector<std::string>;

template <typename Value>
std::string field(std::string_view name, const Value &value)
{
    return text(json_string(name), ": ", value);
}

std::string object(const Items &fields, std::string_view separator = ", ")
{
    return text("{", join(fields, separator), "}");
}

std::string list(const Items &items, std::string_view indent)
{
    const std::string line = text("\n", indent);
    return items.empty() ? "[]" : text("[", line, join(items, "," + line), "]");
}

std::string counts_of(std::span<const char *const> names, std::span<const std::uint64_t> counts)
{
    Items fields;
    for (std::size_t index = 0; index < names.size(); ++index) {
        fields.push_back(field(names[index], counts[index]));
    }
    return object(fields);
}

Items calls_of(const Tallies &tallies)
{
    Items calls;
    for (std::size_t call = 0; call < NBX_CALL_COUNT; ++call) {
        const CallFigures &figures = tallies.calls[call];
        Items fields{field("call", json_string(call_names[call])), field("count", figures.count),
                     field("nanoseconds", figures.nanoseconds), field("round_trips", figures.round_trips)};
        if (is_access(call)) {
            fields.insert(fields.end(), {field("bytes", figures.bytes),
                                         field("sizes", counts_of(size_names, figures.sizes)),
                                         field("protocols", counts_of(route_names, figures.routes))});
        }
        if (figures.count != 0) {
            calls.push_back(object(fields));
        }
    }
    return calls;
}

Items traffic_of(const std::map<RankPair, Traffic> &traffic)
{
    Items rows;
    for (const auto &[ranks, amount] : traffic) {
        rows.push_back(object({field("origin", ranks.first), field("target", ranks.second),
                               field("operations", amount.operations), field("bytes", amount.bytes)}));
    }
    return rows;
}

std::string window_of(const WindowLabel &label, const WindowFigures &figures)
{
    const auto string_or_null = [](const std::string &value) {
        return value.empty() ? "null" : json_string(value);
    };
    const Tallies &tallies = figures.tallies;
    return object({field("name", string_or_null(label.name)), field("made_at", string_or_null(label.made_at)),
                   field("windows", tallies.windows), field("epochs", tallies.epochs),
                   field("tiny_epochs", tallies.tiny_epochs),
                   field("calls", list(calls_of(tallies), "     ")),
                   field("traffic", list(traffic_of(figures.traffic), "     "))},
                  ",\n    ");
}

} // namespace

std::string as_json(const Profile &profile)
{
    Items windows;
    for (const auto *window : profile.by_time()) {
        windows.push_back(window_of(window->first, window->second));
    }
    Items all_advice;
    for (const Advice &advice : advice_for(profile)) {
        all_advice.push_back(
            object({field("code", json_string(advice.code)), field("text", json_string(advice.words))}));
    }
    return object({field("ranks", profile.ranks), field("ranks_heard", profile.ranks_heard),
                   field("nanoseconds", profile.nanoseconds), field("advice", list(all_advice, "   ")),
                   field("windows", list(windows, "   "))},
                  ",\n ") +
           "\n";
}

} // namespace nbx::osc::check
