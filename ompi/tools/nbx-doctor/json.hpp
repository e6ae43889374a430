// SPDX-License-Identifier: BSD-3-Clause
// Writes JSON, for nbx-doctor and nbx-bench.
#pragma once

#include <array>
#include <cstdio>
#include <string>
#include <string_view>

namespace nbx::json {

// Bytes outside ASCII are escaped one by one, since a setting need not be valid UTF-8.
inline std::string string(std::string_view text)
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

inline std::string boolean(bool value)
{
    return value ? "true" : "false";
}

template <typename Items, typename Format>
std::string list(const Items &items, Format format, std::string_view separator)
{
    std::string json;
    for (const auto &item : items) {
        json.append(json.empty() ? "" : separator).append(format(item));
    }
    return json;
}

template <typename Items, typename Format>
std::string array(const Items &items, Format format)
{
    return std::string{"["}.append(list(items, format, ", ")).append("]");
}

// For a member of the outermost object: one item to a line.
template <typename Items, typename Format>
std::string long_array(const Items &items, Format format)
{
    return items.empty() ? "[]" : std::string{"[\n    "}.append(list(items, format, ",\n    ")).append("]");
}

struct Member {
    std::string_view key;
    std::string value; // as JSON
};

inline std::string member(const Member &one)
{
    return string(one.key).append(": ").append(one.value);
}

template <typename Members = std::initializer_list<Member>>
std::string object(const Members &members)
{
    return std::string{"{"}.append(list(members, member, ", ")).append("}");
}

// The outermost object: one member to a line.
inline std::string document(std::initializer_list<Member> members)
{
    return std::string{"{\n  "}.append(list(members, member, ",\n  ")).append("\n}\n");
}

} // namespace nbx::json
