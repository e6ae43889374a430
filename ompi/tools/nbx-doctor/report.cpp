// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/report.hpp"

#include "ompi/tools/nbx-doctor/json.hpp"
#include "opal/mca/common/nbx/util/spelling.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <array>

namespace nbx::doctor {
namespace {

// In the order of Topic and of Level.
constexpr std::array titles{"Versions", "Open MPI", "Transports and devices", "Limits", "UCX settings",
                            "Hazards",  "Verdict"};
constexpr std::array topic_keys{"versions", "open_mpi", "transports", "limits",
                                "settings", "hazards",  "verdict"};
constexpr std::array level_names{"ok", "note", "warning", "error"};

template <typename Enum, std::size_t size>
std::string name_in(const std::array<const char *, size> &names, Enum value)
{
    return names.at(static_cast<std::size_t>(value));
}

bool holds_for_all(const Group &group, const Diagnosis &diagnosis) noexcept
{
    return static_cast<int>(group.where.ranks.size()) == diagnosis.ranks;
}

Names differences(const Diagnosis &diagnosis)
{
    Names names;
    for (const Group &group : diagnosis.groups) {
        const std::string name = group.finding.topic == Topic::selection ? "the verdict" : group.finding.name;
        if (!holds_for_all(group, diagnosis) && !holds(names, name)) {
            names.push_back(name);
        }
    }
    return names;
}

std::string lines_of(const Group &group, const Diagnosis &diagnosis)
{
    constexpr std::size_t indent = 29;
    const Finding &finding = group.finding;
    const std::string next_line = std::string{"\n"}.append(indent, ' ');
    std::string lines = (finding.level >= Level::warning ? "! " : "  ") + finding.name + " ";
    lines.resize(std::max(indent, lines.size()), ' ');
    lines += wrap((holds_for_all(group, diagnosis) ? "" : group.where.name() + ": ") + finding.value, indent);
    return lines + (finding.fix.empty() ? "" : next_line + wrap("Fix: " + finding.fix, indent)) + "\n";
}

std::string with_ranks(std::initializer_list<std::pair<std::string_view, std::string_view>> texts,
                       const RankSet &where)
{
    std::vector<json::Member> members;
    for (const auto &[key, text] : texts) {
        members.push_back({key, json::string(text)});
    }
    members.push_back({"ranks", json::array(where.ranks, to_text<int>)});
    members.push_back({"hosts", json::array(where.hosts, json::string)});
    return json::object(members);
}

std::string json_of_group(const Group &group)
{
    const Finding &finding = group.finding;
    return with_ranks({{"topic", name_in(topic_keys, finding.topic)},
                       {"name", finding.name},
                       {"value", finding.value},
                       {"level", name_in(level_names, finding.level)},
                       {"fix", finding.fix}},
                      group.where);
}

std::string json_of_report(const ErrorReport &report)
{
    const Reason &reason = report.reason;
    return with_ranks({{"code", code_of(reason.cause)},
                       {"cause", headline_of(reason.cause)},
                       {"setting", reason.setting},
                       {"step", reason.step},
                       {"found", reason.words},
                       {"available", reason.available},
                       {"fix", fix_for(reason)}},
                      report.where);
}

} // namespace

std::string as_text(const Diagnosis &diagnosis)
{
    std::string text;
    std::optional<Topic> topic;
    for (const Group &group : diagnosis.groups) {
        if (std::exchange(topic, group.finding.topic) != group.finding.topic) {
            text.append(text.empty() ? "" : "\n").append(name_in(titles, group.finding.topic)).append("\n");
        }
        text += lines_of(group, diagnosis);
    }
    if (diagnosis.ranks > 1) {
        const Names names = differences(diagnosis);
        text.append("\n")
            .append(wrap(
                names.empty() ? "All ranks found the same." : "The ranks differ in: " + join(names, ", "), 2))
            .append("\n");
    }
    if (diagnosis.report) {
        return text + "\n" + explain_in_place("nbx cannot serve", *diagnosis.report) + "\n";
    }
    return text + "\nnbx can serve, with priority " + std::to_string(diagnosis.priority) + ".\n";
}

std::string as_json(const Diagnosis &diagnosis)
{
    const auto &report = diagnosis.report;
    return json::document({{"can_serve", json::boolean(!report)},
                           {"priority", report ? "null" : text(diagnosis.priority)},
                           {"native_rma", json::boolean(diagnosis.has_native_rma)},
                           {"reason", report ? json_of_report(*report) : "null"},
                           {"ranks", text(diagnosis.ranks)},
                           {"differences", json::array(differences(diagnosis), json::string)},
                           {"findings", json::long_array(diagnosis.groups, json_of_group)}});
}

} // namespace nbx::doctor
