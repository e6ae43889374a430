// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace nbx {

template <typename T>
std::string to_text(const T &part)
{
    if constexpr (std::is_arithmetic_v<T>) {
        return std::to_string(part);
    } else {
        return std::string{part};
    }
}

template <typename... Parts>
std::string text(const Parts &...parts)
{
    std::string joined;
    ((joined += to_text(parts)), ...);
    return joined;
}

// "rank 1", or "ranks 0-3, 7". The ranks ascend. A long list is cut, with a count of the rest.
std::string name_ranks(std::span<const int> ranks);

// "a, b and 3 more"
std::string name_some(std::span<const std::string> names, std::size_t limit);

// "512 bytes", "1.5 GiB"
std::string name_size(std::uint64_t bytes);

std::string join(std::span<const std::string> parts, std::string_view separator);

inline bool mentions(std::string_view text, std::string_view part) noexcept
{
    return text.find(part) != std::string_view::npos;
}

// Fills lines of at most `width` columns, where the words allow. Each line after the first starts with
// `indent` spaces, and the first is taken to start in that column.
std::string wrap(std::string_view text, std::size_t indent, std::size_t width = 100);

} // namespace nbx
