// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace nbx::bench {

using Words = std::vector<std::string>;

struct Options {
    Words launcher;
    bool checks = true;
    bool times = true;
    bool tunes = true;
    Words rows{"*"}; // shell patterns
    int rounds = 11;
    int seconds = 240;
    int patience = 15;
    int seed = 0; // 0 until one is drawn
    bool one_job_at_a_time = false;
    bool wants_json = false;
    bool wants_help = false;
    bool wants_version = false;
    bool wants_list = false;
};

struct Misuse {
    std::string words;
};

std::variant<Options, Misuse> parse_options(std::span<const std::string> arguments);

extern const char *const usage;

} // namespace nbx::bench
