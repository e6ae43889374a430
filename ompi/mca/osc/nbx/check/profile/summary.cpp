// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/profile/advice.hpp"
#include "ompi/mca/osc/nbx/check/profile/formats.hpp"
#include "ompi/mca/osc/nbx/check/profile/words.hpp"
#include "ompi/mca/osc/nbx/check/quoting.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>

namespace nbx::osc::check {
namespace {

constexpr std::size_t max_windows = 5;

// The columns of figures are set to the right.
std::string table_of(std::vector<Row> rows)
{
    Row head;
    std::ranges::copy(column_names, head.begin());
    rows.insert(rows.begin(), head);
    std::vector<std::string> lines(rows.size());
    for (std::size_t column = 0; column < head.size(); ++column) {
        std::size_t width = 0;
        for (const Row &row : rows) {
            width = std::max(width, row[column].size());
        }
        for (std::size_t line = 0; line < rows.size(); ++line) {
            const std::string &cell = rows[line][column];
            const std::string gap(width - cell.size(), ' ');
            lines[line] += column >= 1 && column <= 4 ? text("  ", gap, cell) : text("  ", cell, gap);
        }
    }
    for (std::string &line : lines) {
        line.erase(line.find_last_not_of(' ') + 1);
    }
    return join(lines, "\n");
}

} // namespace

std::string as_summary(const Profile &profile)
{
    std::string summary = text("osc/nbx profile: ", describe_job(profile), "\n");
    const auto windows = profile.by_time();
    for (const auto *window : std::span{windows}.first(std::min(windows.size(), max_windows))) {
        const auto &[label, figures] = *window;
        summary +=
            text("\nOn ", printable(label.describe()), ". Busiest targets: ", name_busiest_targets(figures),
                 ".\n", table_of(rows_of(profile, figures.tallies)), "\n");
    }
    if (windows.size() > max_windows) {
        summary += text("\nThe JSON and the page have ", windows.size() - max_windows, " more.\n");
    }
    const std::vector<Advice> all_advice = advice_for(profile);
    summary += all_advice.empty() ? "\nNo advice: nothing stands out.\n" : "\nAdvice:\n";
    for (const Advice &advice : all_advice) {
        summary += text("- ", printable(advice.words), "\n");
    }
    return summary;
}

} // namespace nbx::osc::check
