// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/report.hpp"

#include "ompi/tools/nbx-doctor/json.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <set>
#include <sstream>

namespace nbx::bench {
namespace {

// In the order of Answer::Kind and of Advice.
constexpr std::array kind_names{"ok", "unsupported", "wrong", "failed", "hung", "not_started"};
constexpr std::array advice_names{"none", "default", "optional", "fault"};

const char *name_of(Answer::Kind kind)
{
    return kind_names.at(static_cast<std::size_t>(kind));
}

std::string decimal(double value, int digits)
{
    std::array<char, 64> letters{};
    std::snprintf(letters.data(), letters.size(), "%.*f", digits, value);
    return letters.data();
}

std::string padded(std::string cell, std::size_t width)
{
    cell.resize(std::max(width, cell.size() + 1), ' ');
    return cell;
}

std::string aligned(const std::string &cell)
{
    constexpr std::size_t width = 12;
    return std::string(width - std::min(width - 1, cell.size()), ' ').append(cell);
}

std::string section(std::string_view title, const std::string &lines)
{
    return lines.empty() ? "" : text(title, "\n", lines, "\n");
}

std::string check_lines(const Results &results)
{
    std::string lines;
    for (const Check &check : results.checks) {
        lines += text("  ", padded(check.setup, 23), padded(check.name, 19), name_of(check.answer.kind), ": ",
                      check.answer.words, "\n");
    }
    return lines;
}

Words setups_in(std::span<const Timing> timings)
{
    std::set<std::string> rivals;
    for (const Timing &timing : timings) {
        for (const auto &[setup, samples] : timing.samples) {
            rivals.insert(setup);
        }
    }
    rivals.erase(nbx_setup);
    Words setups{nbx_setup};
    setups.insert(setups.end(), rivals.begin(), rivals.end());
    return setups;
}

std::string table(const Results &results, bool one_sided)
{
    constexpr std::size_t name_width = 30;
    std::vector<Timing> timings = results.timings;
    std::erase_if(timings, [&](const Timing &timing) { return timing.row.is_one_sided() != one_sided; });
    const Words setups = setups_in(timings);
    std::string lines =
        padded("  row", name_width) + json::list(setups, aligned, "") + aligned("speedup") + "\n";
    for (const Timing &timing : timings) {
        lines += padded("  " + timing.row.name(), name_width);
        for (const std::string &setup : setups) {
            const auto median = timing.median(setup);
            lines += aligned(median ? decimal(*median, 0) : "-");
        }
        const auto rival = timing.best_rival();
        lines += aligned(rival ? decimal(rival->speedup, 2) : "-") + "\n";
    }
    return timings.empty() ? "" : lines;
}

std::string threshold_lines(const Results &results)
{
    std::string lines;
    for (const Threshold &threshold : results.thresholds) {
        lines += threshold.best == threshold.in_effect
                     ? "# No value was clearly better than the one in effect.\n"
                     : text("# Sizes between this and ", threshold.in_effect, ", which is in effect, went ",
                            decimal(threshold.gain, 2), " times as fast.\n");
        lines += text(threshold.parameter, " = ", threshold.best, "\n");
    }
    return lines;
}

std::string incident_lines(const Results &results, bool faults)
{
    std::string lines;
    for (const Incident &incident : results.incidents) {
        if (incident.is_fault != faults) {
            continue;
        }
        lines += text("  ", incident.setup, ", ", incident.where, ": ", incident.answer.words, "\n");
        std::istringstream output{faults ? incident.answer.output : ""};
        for (std::string line; std::getline(output, line);) {
            lines += text("    | ", line, "\n");
        }
    }
    return lines;
}

std::string describe(const Standing &standing)
{
    if (standing.compared == 0) {
        return "No stock component finished a row.";
    }
    return text("Over ", standing.compared, " rows it is ", decimal(standing.mean, 2),
                " times as fast as the best stock component of each; at worst ", decimal(standing.worst, 2),
                ", in ", standing.worst_row, ".");
}

std::string_view reservation(const Results &results, const Standing &standing)
{
    if (results.is_cut_short) {
        return ", but the run was cut short";
    }
    return standing.has_all_rows ? "" : ", but only some rows were timed";
}

std::string advice_lines(const Results &results, bool one_sided)
{
    const Advice advice = results.advice(one_sided);
    if (advice == Advice::none) {
        return {};
    }
    const Standing standing = results.standing(one_sided);
    const std::string component = one_sided ? "osc/nbx" : "pml/nbx";
    return text(advice == Advice::make_default ? text("  Make ", component, " the default.")
                                               : text("  Keep ", component, " optional."),
                " Its results were right", reservation(results, standing), ".\n    ", describe(standing),
                "\n");
}

std::string_view untried_path(const Placement &placement)
{
    if (placement.hosts == 1) {
        return "  All ranks were on one host, so this says nothing about a network.\n";
    }
    return placement.hosts == placement.ranks
               ? "  Each rank had a host of its own, so this says nothing about shared memory.\n"
               : "";
}

std::string recommendation(const Results &results)
{
    if (results.has_fault()) {
        return text(
            "  Report a fault, and do not use nbx here until it is explained. For the report, run this\n",
            "  again with --json --seed ", results.seed, ".\n");
    }
    const std::string lines = advice_lines(results, true) + advice_lines(results, false);
    return text(lines.empty() ? "  None, since that takes both checks and times. nbx did not fail.\n" : lines,
                untried_path(results.placement));
}

std::string json_of_check(const Check &check)
{
    return json::object({{"setup", json::string(check.setup)},
                         {"name", json::string(check.name)},
                         {"result", json::string(name_of(check.answer.kind))},
                         {"detail", json::string(check.answer.words)}});
}

std::string json_of_timing(const Timing &timing)
{
    std::vector<json::Member> medians;
    std::vector<json::Member> samples;
    for (const auto &[setup, times] : timing.samples) {
        medians.push_back({setup, decimal(timing.median(setup).value_or(0), 1)});
        samples.push_back({setup, json::array(times, [](double time) { return decimal(time, 1); })});
    }
    const auto rival = timing.best_rival();
    return json::object({{"row", json::string(timing.row.name())},
                         {"nanoseconds", json::object(medians)},
                         {"best_stock", rival ? json::string(rival->name) : "null"},
                         {"speedup", rival ? decimal(rival->speedup, 3) : "null"},
                         {"samples", json::object(samples)}});
}

std::string json_of_threshold(const Threshold &threshold)
{
    return json::object({{"parameter", json::string(threshold.parameter)},
                         {"in_effect", text(threshold.in_effect)},
                         {"best", text(threshold.best)},
                         {"gain", decimal(threshold.gain, 3)}});
}

std::string json_of_incident(const Incident &incident)
{
    return json::object({{"setup", json::string(incident.setup)},
                         {"where", json::string(incident.where)},
                         {"result", json::string(name_of(incident.answer.kind))},
                         {"is_fault", json::boolean(incident.is_fault)},
                         {"detail", json::string(incident.answer.words)},
                         {"output", json::string(incident.answer.output)}});
}

std::string json_of_advice(const Results &results, bool one_sided)
{
    const Standing standing = results.standing(one_sided);
    const bool is_compared = standing.compared != 0;
    return json::object({{"recommendation",
                          json::string(advice_names.at(static_cast<std::size_t>(results.advice(one_sided))))},
                         {"mean_speedup", is_compared ? decimal(standing.mean, 3) : "null"},
                         {"worst_speedup", is_compared ? decimal(standing.worst, 3) : "null"},
                         {"worst_row", is_compared ? json::string(standing.worst_row) : "null"}});
}

} // namespace

std::string as_text(const Results &results)
{
    const auto indented = [](const std::string &gap) { return text("  ", gap, "\n"); };
    return text(
        "nbx " NBX_VERSION " with ", results.placement.ranks, " ranks on ", results.placement.host_names,
        "\n\n", section(text("Checks, with seed ", results.seed), check_lines(results)),
        section("Windows: nanoseconds a step", table(results, true)),
        section("Messages: nanoseconds a message", table(results, false)),
        section("Thresholds, for openmpi-mca-params.conf", threshold_lines(results)),
        section("Passed over", incident_lines(results, false) + json::list(results.gaps, indented, "")),
        section("Faults of nbx", incident_lines(results, true)), "Recommendation\n", recommendation(results));
}

std::string as_json(const Results &results)
{
    return json::document({{"version", json::string(NBX_VERSION)},
                           {"launcher", json::array(results.launcher, json::string)},
                           {"ranks", text(results.placement.ranks)},
                           {"hosts", text(results.placement.hosts)},
                           {"seed", text(results.seed)},
                           {"one_job_at_a_time", json::boolean(results.one_job_at_a_time)},
                           {"has_fault", json::boolean(results.has_fault())},
                           {"osc", json_of_advice(results, true)},
                           {"pml", json_of_advice(results, false)},
                           {"checks", json::long_array(results.checks, json_of_check)},
                           {"times", json::long_array(results.timings, json_of_timing)},
                           {"thresholds", json::long_array(results.thresholds, json_of_threshold)},
                           {"incidents", json::long_array(results.incidents, json_of_incident)},
                           {"left_out", json::long_array(results.gaps, json::string)},
                           {"doctor", results.doctor.empty() ? "null" : results.doctor}});
}

} // namespace nbx::bench
