// SPDX-License-Identifier: BSD-3-Clause
// Lists and quantities as a person would write them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace nbx {

// "rank 1", or "ranks 0-3, 7". The ranks ascend. A long list is cut, with a count of the rest.
std::string name_ranks(std::span<const int> ranks);

// "a, b and 3 more"
std::string name_some(std::span<const std::string> names, std::size_t most);

// "512 bytes", "1.5 GiB"
std::string name_size(std::uint64_t bytes);

std::string join(std::span<const std::string> parts, std::string_view separator);

} // namespace nbx
