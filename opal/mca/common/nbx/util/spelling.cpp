// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/util/spelling.hpp"

#include <algorithm>
#include <cctype>

namespace nbx {
namespace {

// Each letter that is added, dropped, changed or swapped with the next counts as one edit.
std::size_t edit_distance(const std::string &one, const std::string &other)
{
    const std::size_t columns = other.size() + 1;
    std::vector<std::size_t> table((one.size() + 1) * columns);
    const auto cost = [&](std::size_t row, std::size_t column) -> std::size_t & {
        return table[row * columns + column];
    };
    for (std::size_t row = 0; row <= one.size(); ++row) {
        for (std::size_t column = 0; column < columns; ++column) {
            if (row == 0 || column == 0) {
                cost(row, column) = row + column;
                continue;
            }
            const std::size_t change = one[row - 1] == other[column - 1] ? 0 : 1;
            std::size_t least = std::min(
                {cost(row - 1, column) + 1, cost(row, column - 1) + 1, cost(row - 1, column - 1) + change});
            if (row > 1 && column > 1 && one[row - 1] == other[column - 2] &&
                one[row - 2] == other[column - 1]) {
                least = std::min(least, cost(row - 2, column - 2) + 1);
            }
            cost(row, column) = least;
        }
    }
    return table.back();
}

} // namespace

bool holds(std::span<const std::string> names, std::string_view name) noexcept
{
    return std::find(names.begin(), names.end(), name) != names.end();
}

std::string lower_case(std::string_view typed)
{
    std::string lower{typed};
    std::transform(lower.begin(), lower.end(), lower.begin(),
                   [](unsigned char letter) { return static_cast<char>(std::tolower(letter)); });
    return lower;
}

Names items_of(std::string_view typed)
{
    constexpr std::string_view separators = ",; \t\r\n'\"";
    Names items;
    for (std::size_t start = 0;
         (start = typed.find_first_not_of(separators, start)) != std::string_view::npos;) {
        items.emplace_back(typed.substr(start, typed.find_first_of(separators, start) - start));
        start += items.back().size();
    }
    return items;
}

std::optional<bool> truth_of(std::string_view typed)
{
    const Names items = items_of(lower_case(typed));
    if (items.size() == 1 && holds(items_of("1 y yes t true on enable enabled"), items.front())) {
        return true;
    }
    if (items.size() == 1 && holds(items_of("0 n no f false off disable disabled"), items.front())) {
        return false;
    }
    return std::nullopt;
}

std::optional<std::string> nearest(std::string_view typed, std::span<const std::string> valid)
{
    const std::string plain = lower_case(typed);
    std::size_t too_many = plain.size() <= 4 ? 2 : 3;
    std::optional<std::string> best;
    for (const std::string &name : valid) {
        if (const std::size_t edits = edit_distance(plain, lower_case(name)); edits < too_many) {
            too_many = edits;
            best = name;
        }
    }
    return best;
}

std::string did_you_mean(const std::optional<std::string> &meant)
{
    return meant ? "Did you mean " + *meant + "?" : "";
}

} // namespace nbx
