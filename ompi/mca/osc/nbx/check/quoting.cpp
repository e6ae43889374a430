// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/quoting.hpp"

#include <algorithm>

namespace nbx::osc::check {
namespace {

// The length of the UTF-8 character that starts the text, or 0 if it is malformed. See RFC 3629.
std::size_t character_length(std::string_view text) noexcept
{
    const auto byte = [&](std::size_t index) {
        return index < text.size() ? static_cast<unsigned char>(text[index]) : 0U;
    };
    const unsigned lead = byte(0);
    if (lead < 0xc2 || lead > 0xf4) {
        return lead < 0x80 ? 1 : 0;
    }
    const std::size_t length = 2 + (lead >= 0xe0 ? 1 : 0) + (lead >= 0xf0 ? 1 : 0);
    for (std::size_t index = 1; index < length; ++index) {
        if ((byte(index) & 0xc0U) != 0x80) {
            return 0;
        }
    }
    const bool is_too_long = (lead == 0xe0 && byte(1) < 0xa0) || (lead == 0xf0 && byte(1) < 0x90);
    const bool is_no_character = (lead == 0xed && byte(1) > 0x9f) || (lead == 0xf4 && byte(1) > 0x8f);
    return is_too_long || is_no_character ? 0 : length;
}

std::string in_hex(char byte)
{
    constexpr std::string_view digits = "0123456789abcdef";
    const auto value = static_cast<unsigned char>(byte);
    return {digits[value / 16], digits[value % 16]};
}

bool is_control(std::string_view character) noexcept
{
    return character < " " || character == "\x7f" || (character >= "\xc2\x80" && character <= "\xc2\x9f");
}

// Calls `convert` with each character, or malformed byte, and with whether it is well formed.
template <typename Convert>
std::string converted(std::string_view text, Convert convert)
{
    std::string result;
    while (!text.empty()) {
        const std::size_t length = character_length(text);
        const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
        result += convert(character, length != 0);
        text.remove_prefix(character.size());
    }
    return result;
}

} // namespace

std::string printable(std::string_view text)
{
    return converted(text, [](std::string_view character, bool is_well_formed) {
        return is_well_formed && !is_control(character) ? std::string{character}
                                                        : "\\x" + in_hex(character.back());
    });
}

std::string json_string(std::string_view text)
{
    const auto convert = [](std::string_view character, bool is_well_formed) -> std::string {
        if (!is_well_formed) {
            return "\\ufffd";
        }
        const bool is_special = is_control(character) || character == "\"" || character == "\\";
        return is_special ? "\\u00" + in_hex(character.back()) : std::string{character};
    };
    return '"' + converted(text, convert) + '"';
}

std::string html_text(std::string_view text)
{
    return converted(printable(text), [](std::string_view character, bool /*is_well_formed*/) {
        const bool is_special = character.find_first_of("&<>\"'") == 0;
        return is_special ? "&#x" + in_hex(character.front()) + ";" : std::string{character};
    });
}

} // namespace nbx::osc::check
