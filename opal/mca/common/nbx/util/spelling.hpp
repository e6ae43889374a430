// SPDX-License-Identifier: BSD-3-Clause
// Tolerant parsing of settings, and suggestions for misspelt names.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nbx {

using Names = std::vector<std::string>;

bool holds(std::span<const std::string> names, std::string_view name) noexcept;

std::string lower_case(std::string_view typed);

// The items of a list, which commas, semicolons or spaces may separate. Quotes are dropped.
Names items_of(std::string_view typed);

// "True", "on", "N" and their like.
std::optional<bool> truth_of(std::string_view typed);

// The valid name that is most like `typed`, if one is close enough to suggest. Case does not count.
std::optional<std::string> nearest(std::string_view typed, std::span<const std::string> valid);
std::string did_you_mean(const std::optional<std::string> &meant);

} // namespace nbx
