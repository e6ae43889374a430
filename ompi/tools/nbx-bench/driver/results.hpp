// SPDX-License-Identifier: BSD-3-Clause
// All that a run has found, and what follows from it.
#pragma once

#include "ompi/tools/nbx-bench/driver/job.hpp"
#include "ompi/tools/nbx-bench/driver/rows.hpp"

#include <map>
#include <set>

namespace nbx::bench {

struct Check {
    std::string setup;
    std::string name;
    Answer answer;
};

// Something that went wrong with a setup. With one of nbx's, that is a fault.
struct Incident {
    std::string setup;
    std::string where;
    Answer answer;
    bool is_fault = false;
};

struct Rival {
    std::string name;
    double speedup = 0; // how many times faster nbx is
};

struct Timing {
    Row row;
    std::map<std::string, std::vector<double>> samples; // by setup: nanoseconds in each round

    std::optional<double> median(const std::string &setup) const;
    // The median, over the rounds, of one setup's time divided by the other's in the same round.
    std::optional<double> ratio(const std::string &dividend, const std::string &divisor) const;
    std::optional<Rival> best_rival() const;
};

struct Threshold {
    std::string parameter;
    std::size_t in_effect = 0;
    std::size_t best = 0;
    double gain = 1; // the geometric mean over the sizes between the two
};

// nbx's standing in the one-sided rows, or in the others.
struct Standing {
    int rows = 0;     // that nbx has finished
    int compared = 0; // of those, the ones that a stock component has finished too
    double mean = 0;  // geometric, of the speedups
    double worst = 0;
    std::string worst_row;
    bool has_all_rows = false; // those with threads aside, for which the ranks may have no room

    bool is_ahead() const noexcept;
};

enum class Advice : std::uint8_t { none, make_default, keep_optional, report_fault };

struct Results {
    Words launcher;
    int seed = 0;
    Placement placement;
    bool one_job_at_a_time = false;
    std::string doctor; // its JSON, or nothing
    std::vector<Check> checks;
    std::vector<Timing> timings;
    std::vector<Threshold> thresholds;
    std::vector<Incident> incidents;
    Words gaps;                // what was asked for, and left out
    bool is_cut_short = false; // a check or a row had no turn: the time ran out, or a job was not started
    // Stock setups for which no contest waits again.
    std::set<std::string> hang_at_start;
    std::set<std::string> hang_at_end;

    // Keeps an answer that is not ok. An unsupported request is no fault, and a job that was not started is
    // only a gap.
    void note(const Setup &setup, std::string where, const Answer &answer);

    bool has_fault() const noexcept;
    Standing standing(bool one_sided) const;
    Advice advice(bool one_sided) const;
};

inline constexpr const char *nbx_setup = "nbx";

// Tells the user, on standard error, what is going on.
void show_progress(const std::string &words);

} // namespace nbx::bench
