// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-doctor/parameters.hpp"

#include "opal/mca/common/nbx/config/environment.hpp"
#include "opal/mca/common/nbx/util/spelling.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

namespace nbx::doctor {
namespace {

struct Assignment {
    std::string value;
    std::string place; // FILE:LINE, or empty for the environment
};

using Assignments = std::map<std::string, Assignment>;

constexpr std::string_view blanks = " \t\r\f\v";

// A misspelling may lie in the component's name too, as in osc_nxb_priority.
bool is_meant_for_nbx(const std::string &name)
{
    constexpr std::string_view nbx = "nbx";
    const std::string plain = lower_case(name);
    const std::size_t start = plain.find('_') + 1;
    const std::string component = plain.substr(start, plain.find('_', start) - start);
    return mentions(plain, nbx) ||
           std::is_permutation(component.begin(), component.end(), nbx.begin(), nbx.end());
}

void skip_blanks(std::string_view &line) noexcept
{
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
}

std::string take_word(std::string_view &line)
{
    skip_blanks(line);
    std::string word{line.substr(0, line.find_first_of(blanks))};
    line.remove_prefix(word.size());
    return word;
}

// Returns whether anything is left of the line. A /* comment may go on over several.
bool skip_comments(std::string_view &line, bool &is_in_comment) noexcept
{
    for (;; is_in_comment = !is_in_comment) {
        skip_blanks(line);
        if (!is_in_comment && !line.starts_with("/*")) {
            return !line.empty() && !line.starts_with('#') && !line.starts_with("//");
        }
        const std::size_t mark = is_in_comment ? line.find("*/") : 0;
        if (mark == std::string_view::npos) {
            return false;
        }
        line.remove_prefix(mark + 2);
    }
}

// The value is the rest of the line, even where that looks like a comment.
std::vector<Variable> plain_assignment_in(std::string_view line)
{
    const std::size_t sign = line.find('=');
    const Names name = items_of(std::string{line.substr(0, sign)});
    if (sign == std::string_view::npos || name.empty()) {
        return {};
    }
    line.remove_prefix(sign + 1);
    skip_blanks(line);
    return {{join(name, " "), std::string{line.substr(0, line.find_last_not_of(blanks) + 1)}}};
}

// Open MPI takes "NAME = VALUE", and "--mca NAME VALUE" as often as it fits on a line.
std::vector<Variable> assignments_in(std::string_view line, bool &is_in_comment)
{
    if (!skip_comments(line, is_in_comment)) {
        return {};
    }
    if (!line.starts_with('-')) {
        return plain_assignment_in(line);
    }
    std::vector<Variable> variables;
    while (skip_comments(line, is_in_comment)) {
        if (const std::string option = take_word(line); option == "--mca" || option == "-mca") {
            if (Variable one{take_word(line), take_word(line)}; !one.value.empty()) {
                variables.push_back(std::move(one));
            }
        }
    }
    return variables;
}

// Of several files the first counts, and within one the last line.
void add_files(Assignments &all, const std::string &paths)
{
    std::istringstream list{paths};
    for (std::string path; std::getline(list, path, ',');) {
        Assignments found;
        std::ifstream file{path};
        int number = 0;
        bool is_in_comment = false;
        for (std::string line; std::getline(file, line);) {
            ++number;
            for (const Variable &variable : assignments_in(line, is_in_comment)) {
                found[variable.name] = {variable.value, text(path, ":", number)};
            }
        }
        all.merge(found);
    }
}

// Open MPI 5's mpirun copies the files' values into the environment, so an equal value keeps its file.
void add_environment(Assignments &all)
{
    constexpr std::string_view prefix = "OMPI_MCA_";
    for (const Variable &variable : variables_starting_with(prefix)) {
        if (Assignment &known = all[variable.name.substr(prefix.size())]; known.value != variable.value) {
            known = {variable.value, {}};
        }
    }
}

Assignments assignments_that_count(const Installation &installation)
{
    Assignments ordinary;
    add_files(ordinary, installation.text("mca_base_envar_file_prefix"));
    add_files(ordinary, installation.text("mca_base_param_files"));
    add_environment(ordinary);
    Assignments all;
    add_files(all, installation.text("mca_base_override_param_file"));
    all.merge(ordinary);
    return all;
}

Finding judge(const Installation &installation, const std::string &name, const Assignment &assignment)
{
    const std::string place = assignment.place.empty() ? "" : ", in " + assignment.place;
    // Components that are not loaded have registered no names to compare with.
    if (installation.knows(name) || !installation.knows("osc_nbx_priority")) {
        return {Topic::open_mpi, name, installation.text(name, assignment.value) + place};
    }
    return {Topic::open_mpi, name, "not a parameter of nbx" + place, Level::warning,
            did_you_mean(nearest(name, installation.names_of_nbx()))};
}

} // namespace

Findings judge_parameters(const Installation &installation)
{
    Findings findings;
    for (const auto &[name, assignment] : assignments_that_count(installation)) {
        if (is_meant_for_nbx(name)) {
            findings.push_back(judge(installation, name, assignment));
        }
    }
    return findings;
}

} // namespace nbx::doctor
