// SPDX-License-Identifier: BSD-3-Clause
// A window's name or a file's may hold any bytes. These make it safe to show, and keep it readable.
#pragma once

#include <string>
#include <string_view>

namespace nbx::osc::check {

// For a terminal: control characters, and bytes that are not UTF-8, become \xNN.
std::string printable(std::string_view text);
// A JSON string with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);
// For an HTML element or a quoted attribute.
std::string html_text(std::string_view text);

} // namespace nbx::osc::check
