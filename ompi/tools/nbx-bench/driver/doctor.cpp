// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/doctor.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <filesystem>

namespace nbx::bench {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view first_member = R"(  "can_serve": )";

// Open MPI 4.1 repeats its tag at the start of each buffer that it forwards, even in the middle of a line.
std::string without_label(std::string line, const std::string &label)
{
    line.erase(0, label.size());
    for (std::size_t at = 0; mentions(label, "<stdout>") && (at = line.find(label)) != std::string::npos;) {
        line.erase(at, label.size());
    }
    return line;
}

// The doctor writes a quote within a string as \u0022.
bool ends_in_string(const std::string &json)
{
    return std::count(json.begin(), json.end(), '"') % 2 != 0;
}

} // namespace

std::string doctor_report_in(std::span<const std::string> lines)
{
    const auto first = std::find_if(lines.begin(), lines.end(),
                                    [](const std::string &line) { return mentions(line, first_member); });
    if (first == lines.end()) {
        return {};
    }
    const std::string label = first->substr(0, first->find(first_member));
    std::string json = "{";
    for (const std::string &line : std::span{first, lines.end()}) {
        if (!line.starts_with(label)) {
            continue;
        }
        const std::string piece = without_label(line, label);
        // The last member is an array of objects.
        if (piece == "}" && json.ends_with("}]")) {
            return json + "\n}";
        }
        if (piece.starts_with("  ") && !ends_in_string(json)) {
            json += "\n" + piece;
        } else if (!label.empty()) {
            json += piece; // srun -l breaks a long line
        }
    }
    return {};
}

// The doctor is beside us when installed, and in a directory of its own in a build tree.
std::string consult_doctor(const Site &site)
{
    const fs::path directory = fs::path{site.program}.parent_path();
    const fs::path installed = directory / "nbx-doctor";
    Words command = site.launcher;
    command.push_back(exists(installed) ? installed : directory / "../nbx-doctor/nbx-doctor");
    command.emplace_back("--json");
    Process doctor{command};
    const auto deadline = Clock::now() + site.patience_at_start();
    Words lines;
    while (auto line = doctor.read_line(deadline)) {
        lines.push_back(std::move(*line));
    }
    return doctor_report_in(lines);
}

} // namespace nbx::bench
