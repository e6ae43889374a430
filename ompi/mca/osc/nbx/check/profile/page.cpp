// SPDX-License-Identifier: BSD-3-Clause
// One HTML page that loads nothing and runs no script.
#include "ompi/mca/osc/nbx/check/profile/advice.hpp"
#include "ompi/mca/osc/nbx/check/profile/formats.hpp"
#include "ompi/mca/osc/nbx/check/profile/words.hpp"
#include "ompi/mca/osc/nbx/check/quoting.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cmath>

namespace nbx::osc::check {
namespace {

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>osc/nbx profile</title>
<style>
:root { color-scheme: light dark; --ink: #1f5fbf; --line: #8885; }
@media (prefers-color-scheme: dark) { :root { --ink: #7fb2ff; } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64em; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere; }
h2 { margin-top: 1.6em; border-bottom: 1px solid var(--line); }
h3 { margin-bottom: 0; }
.maps { display: flex; flex-wrap: wrap; gap: 2em; }
figure { margin: 0; flex: 0 1 26em; }
svg text { font-size: 12px; fill: currentColor; text-anchor: middle; dominant-baseline: middle; }
svg rect { fill: var(--ink); }
svg rect.frame { fill: none; stroke: var(--line); }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .2em .7em; text-align: left; border-bottom: 1px solid var(--line); }
tr > :nth-child(n+2):nth-child(-n+5) { text-align: right; white-space: nowrap; }
</style>
<h1>osc/nbx profile</h1>
)";

// A square of cells, with the origins down and the targets across. In a large job a cell is a group of ranks.
class TrafficMap {
public:
    explicit TrafficMap(const Profile &profile)
        : ranks_{std::max<std::size_t>(profile.ranks, 1)}, group_{(ranks_ + max_cells - 1) / max_cells},
          cells_{(ranks_ + group_ - 1) / group_}, step_{side / cells_}
    {
        for (const auto &[pair, amount] : profile.traffic()) {
            traffic_[{pair.first / group_, pair.second / group_}] += amount;
        }
    }

    std::string figure(const char *title, std::uint64_t Traffic::*measure,
                       std::string (*name)(std::uint64_t)) const
    {
        std::uint64_t most = 0;
        for (const auto &[cell, amount] : traffic_) {
            most = std::max(most, amount.*measure);
        }
        const std::size_t size = margin + step_ * cells_ + 8;
        std::string svg = text("<svg role='img' aria-label='", title, " by origin and target' viewBox='0 0 ",
                               size, " ", size, "'>\n", axes());
        for (const auto &[cell, amount] : traffic_) {
            // The root keeps light traffic visible.
            const long percent = 8 + std::lround(92 * std::sqrt(share_of(amount.*measure, most)));
            svg += text("<rect ", box(cell.second, cell.first, 1), " fill-opacity='", percent, "%'><title>",
                        name_group(cell.first), " to ", name_group(cell.second), ": ",
                        name_count(amount.operations), " operations, ", name_size(amount.bytes),
                        "</title></rect>\n");
        }
        return text("<figure>", svg, "</svg>\n<figcaption><b>", title, ".</b> The strongest colour is ",
                    name(most), ".</figcaption></figure>\n");
    }

private:
    static constexpr std::size_t max_cells = 64;
    static constexpr std::size_t side = 384;
    static constexpr std::size_t margin = 52;

    std::string name_group(std::size_t cell) const
    {
        const std::size_t last = std::min(ranks_, (cell + 1) * group_) - 1;
        return last == cell * group_ ? text("rank ", last) : text("ranks ", cell * group_, "-", last);
    }

    std::string box(std::size_t column, std::size_t row, std::size_t cells) const
    {
        return text("x='", margin + column * step_, "' y='", margin + row * step_, "' width='", cells * step_,
                    "' height='", cells * step_, "'");
    }

    std::string axes() const
    {
        const std::size_t middle = margin + step_ * cells_ / 2;
        std::string svg =
            text("<rect class='frame' ", box(0, 0, cells_), "/><text x='", middle, "' y='18'>target</text>",
                 "<text transform='translate(8 ", middle, ") rotate(-90)'>origin</text>\n");
        for (std::size_t cell = 0; cell < cells_; cell += (cells_ + 7) / 8) {
            const std::size_t at = margin + cell * step_ + step_ / 2;
            svg += text("<text x='", at, "' y='41'>", cell * group_, "</text><text x='34' y='", at, "'>",
                        cell * group_, "</text>\n");
        }
        return svg;
    }

    std::size_t ranks_;
    std::size_t group_;
    std::size_t cells_;
    std::size_t step_;
    std::map<std::pair<std::size_t, std::size_t>, Traffic> traffic_;
};

template <typename Cells>
std::string row_of(const Cells &cells, const char *element)
{
    std::string row = "<tr>";
    for (const auto &cell : cells) {
        row += text("<", element, ">", html_text(cell), "</", element, ">");
    }
    return row + "</tr>\n";
}

std::string section_of(const Profile &profile, const WindowLabel &label, const WindowFigures &figures)
{
    std::string section = text("<h3>On ", html_text(label.describe()),
                               "</h3>\n<p>Windows: ", name_count(figures.tallies.windows),
                               ". Epochs: ", name_count(figures.tallies.epochs),
                               ". Busiest targets: ", name_busiest_targets(figures),
                               ".</p>\n<div class='scroll'><table>\n", row_of(column_names, "th"));
    for (const Row &row : rows_of(profile, figures.tallies)) {
        section += row_of(row, "td");
    }
    return section + "</table></div>\n";
}

} // namespace

std::string as_page(const Profile &profile)
{
    std::string items;
    for (const Advice &advice : advice_for(profile)) {
        items += text("<li>", html_text(advice.words), "</li>\n");
    }
    const TrafficMap map{profile};
    std::string page =
        text(head, "<p>", describe_job(profile), "</p>\n<h2>Advice</h2>\n",
             items.empty() ? "<p>Nothing stands out.</p>\n" : text("<ul>\n", items, "</ul>\n"),
             "<h2>Traffic</h2>\n<p>Point at a cell for its figures.</p>\n<div class='maps'>\n",
             map.figure("Bytes", &Traffic::bytes, name_size),
             map.figure("Operations", &Traffic::operations, name_count), "</div>\n<h2>Windows</h2>\n");
    for (const auto *window : profile.by_time()) {
        page += section_of(profile, window->first, window->second);
    }
    return page + "</html>\n";
}

} // namespace nbx::osc::check
