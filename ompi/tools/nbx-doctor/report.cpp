// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/report.hpp"

#include "opal/mca/common/nbx/util/spelling.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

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

// Bytes outside ASCII are escaped one by one, since a setting need not be valid UTF-8.
std::string quoted(std::string_view text)
{
    std::string json = "\"";
    for (const unsigned char letter : text) {
        std::array<char, 8> escape{static_cast<char>(letter)};
        if (letter < ' ' || letter > '~' || letter == '"' || letter == '\\') {
            std::snprintf(escape.data(), escape.size(), "\\u%04x", letter);
        }
        json += escape.data();
    }
    return json + "\"";
}

template <typename Item, typename Format>
std::string array_of(const std::vector<Item> &items, Format format, std::string_view separator = ", ")
{
    Names parts(items.size());
    std::transform(items.begin(), items.end(), parts.begin(), format);
    return std::string{"["}.append(join(parts, separator)).append("]");
}

std::string members(std::initializer_list<std::pair<std::string_view, std::string_view>> texts,
                    const RankSet &where)
{
    std::string json = "{";
    for (const auto &[key, text] : texts) {
        json.append(quoted(key)).append(": ").append(quoted(text)).append(", ");
    }
    return json + "\"ranks\": " + array_of(where.ranks, [](int rank) { return std::to_string(rank); }) +
           ", \"hosts\": " + array_of(where.hosts, quoted) + "}";
}

std::string json_of_group(const Group &group)
{
    const Finding &finding = group.finding;
    return "\n    " + members({{"topic", name_in(topic_keys, finding.topic)},
                               {"name", finding.name},
                               {"value", finding.value},
                               {"level", name_in(level_names, finding.level)},
                               {"fix", finding.fix}},
                              group.where);
}

std::string json_of_report(const ErrorReport &report)
{
    const Reason &reason = report.reason;
    return members({{"code", code_of(reason.cause)},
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
    return std::string{"{\n  \"can_serve\": "} + (report ? "false" : "true") +
           ",\n  \"priority\": " + (report ? "null" : std::to_string(diagnosis.priority)) +
           ",\n  \"reason\": " + (report ? json_of_report(*report) : "null") +
           ",\n  \"ranks\": " + std::to_string(diagnosis.ranks) +
           ",\n  \"differences\": " + array_of(differences(diagnosis), quoted) +
           ",\n  \"findings\": " + array_of(diagnosis.groups, json_of_group, ",") + "\n}\n";
}

} // namespace nbx::doctor
