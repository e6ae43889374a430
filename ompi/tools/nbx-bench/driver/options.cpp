// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/options.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>
#include <sstream>

namespace nbx::bench {

const char *const usage = R"(Usage: nbx-bench [OPTION...] -- LAUNCHER...

Checks nbx's results on the ranks that LAUNCHER starts, times it beside Open MPI's own components,
finds its best protocol thresholds, and recommends whether to make it the default. For example:

  nbx-bench -- mpirun -n 2
  salloc -N 2 --ntasks-per-node 2 nbx-bench -- srun

  --only PARTS         some of check, time and tune, with commas between
  --rows PATTERNS      time only the rows that match one of these, as in 'create/put_*,p2p/*'
  --list               print the rows' names
  --rounds N           take at most N samples of each row, and give a check up to N/5 seconds (11)
  --seconds N          start nothing new after N seconds (240)
  --patience N         a job that is silent for N seconds hangs; starting may take 3 times that (15)
  --seed N             the seed of the checks (drawn, and printed)
  --one-job-at-a-time  for a launcher that cannot run several jobs on the same hosts (found out)
  --json               print the report as JSON, with the doctor's findings
  --version            print nbx's version
  --help               print this text

Exit status: 0, or 1 if nbx gave a wrong result or failed, or 2 if nbx-bench could not run.
)";

namespace {

Words split_at_commas(const std::string &list)
{
    Words items;
    std::istringstream stream{list};
    for (std::string item; std::getline(stream, item, ',');) {
        items.push_back(item);
    }
    return items;
}

std::optional<Misuse> choose_parts(Options &options, const Words &parts)
{
    const std::map<std::string, bool *> known{
        {"check", &options.checks}, {"time", &options.times}, {"tune", &options.tunes}};
    options.checks = options.times = options.tunes = false;
    for (const std::string &part : parts) {
        if (!known.contains(part)) {
            return Misuse{text("--only takes check, time or tune, not '", part, "'")};
        }
        *known.at(part) = true;
    }
    return std::nullopt;
}

std::optional<Misuse> read_number(const std::string &option, const std::string &typed, int &number)
{
    const char *end = typed.data() + typed.size();
    const auto [stop, error] = std::from_chars(typed.data(), end, number);
    if (error != std::errc{} || stop != end || number < 1) {
        return Misuse{text(option, " takes a whole number from 1 up, not '", typed, "'")};
    }
    return std::nullopt;
}

std::optional<Misuse> set_value(Options &options, const std::string &option, const std::string &value)
{
    const std::map<std::string, int *> numbers{{"--rounds", &options.rounds},
                                               {"--seconds", &options.seconds},
                                               {"--patience", &options.patience},
                                               {"--seed", &options.seed}};
    if (!numbers.contains(option) && option != "--only" && option != "--rows") {
        return Misuse{option.starts_with('-') ? "unknown option " + option
                                              : text("put -- before the launcher, as in: -- ", option)};
    }
    if (value.empty() || value == "--") {
        return Misuse{option + " needs a value"};
    }
    if (option == "--rows") {
        options.rows = split_at_commas(value);
        return std::nullopt;
    }
    return option == "--only" ? choose_parts(options, split_at_commas(value))
                              : read_number(option, value, *numbers.at(option));
}

} // namespace

std::variant<Options, Misuse> parse_options(std::span<const std::string> arguments)
{
    Options options;
    const std::map<std::string, bool *> flags{
        {"--json", &options.wants_json},       {"--list", &options.wants_list},
        {"--help", &options.wants_help},       {"-h", &options.wants_help},
        {"--version", &options.wants_version}, {"--one-job-at-a-time", &options.one_job_at_a_time}};
    for (auto next = arguments.begin(); next != arguments.end();) {
        const std::string &argument = *next++;
        const std::size_t sign = argument.find('=');
        std::optional<Misuse> misuse;
        if (argument == "--") {
            options.launcher.assign(next, arguments.end());
            break;
        }
        if (flags.contains(argument)) {
            *flags.at(argument) = true;
        } else if (sign != std::string::npos) {
            misuse = set_value(options, argument.substr(0, sign), argument.substr(sign + 1));
        } else {
            misuse = set_value(options, argument, next != arguments.end() ? *next++ : "");
        }
        if (misuse) {
            return *misuse;
        }
    }
    if (options.launcher.empty() && !options.wants_help && !options.wants_version && !options.wants_list) {
        return Misuse{"name a launcher, as in: nbx-bench -- mpirun -n 2"};
    }
    return options;
}

} // namespace nbx::bench
