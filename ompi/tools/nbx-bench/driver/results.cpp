// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/results.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace nbx::bench {
namespace {

std::optional<double> median_of(std::vector<double> values)
{
    if (values.empty()) {
        return std::nullopt;
    }
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

} // namespace

std::optional<double> Timing::median(const std::string &setup) const
{
    return samples.contains(setup) ? median_of(samples.at(setup)) : std::nullopt;
}

std::optional<double> Timing::ratio(const std::string &dividend, const std::string &divisor) const
{
    if (!samples.contains(dividend) || !samples.contains(divisor)) {
        return std::nullopt;
    }
    const std::vector<double> &above = samples.at(dividend);
    const std::vector<double> &below = samples.at(divisor);
    std::vector<double> ratios(std::min(above.size(), below.size()));
    for (std::size_t round = 0; round < ratios.size(); ++round) {
        ratios[round] = above[round] / below[round];
    }
    return median_of(std::move(ratios));
}

std::optional<Rival> Timing::best_rival() const
{
    std::optional<Rival> best;
    for (const auto &[setup, times] : samples) {
        const auto speedup = ratio(setup, nbx_setup);
        if (setup != nbx_setup && speedup && (!best || *speedup < best->speedup)) {
            best = Rival{setup, *speedup};
        }
    }
    return best;
}

// A default must be worth the change, and must not cost any one program much.
bool Standing::is_ahead() const noexcept
{
    constexpr double min_mean = 1.05;
    constexpr double min_row = 0.67;
    return compared != 0 && mean >= min_mean && worst >= min_row;
}

void Results::note(const Setup &setup, std::string where, const Answer &answer)
{
    if (answer) {
        return;
    }
    show_progress(setup.name + ", " + where + ": " + answer.words);
    if (answer.kind == Answer::Kind::not_started) {
        gaps.push_back(setup.name + ", " + where + ": " + answer.words + ".");
        is_cut_short = true;
        return;
    }
    incidents.push_back(
        {setup.name, std::move(where), answer, setup.is_nbx && answer.kind != Answer::Kind::unsupported});
}

bool Results::has_fault() const noexcept
{
    return std::any_of(incidents.begin(), incidents.end(), [](const Incident &one) { return one.is_fault; });
}

Standing Results::standing(bool one_sided) const
{
    Standing standing;
    std::vector<Row> missing = rows_matching({"*"});
    std::erase_if(missing,
                  [&](const Row &row) { return row.is_one_sided() != one_sided || row.uses_threads; });
    double logarithms = 0;
    for (const Timing &timing : timings) {
        if (timing.row.is_one_sided() != one_sided || !timing.median(nbx_setup)) {
            continue;
        }
        ++standing.rows;
        std::erase(missing, timing.row);
        if (const auto rival = timing.best_rival()) {
            logarithms += std::log(rival->speedup);
            if (++standing.compared == 1 || rival->speedup < standing.worst) {
                standing.worst = rival->speedup;
                standing.worst_row = timing.row.name();
            }
        }
    }
    standing.mean = standing.compared != 0 ? std::exp(logarithms / standing.compared) : 0;
    standing.has_all_rows = missing.empty();
    return standing;
}

Advice Results::advice(bool one_sided) const
{
    if (has_fault()) {
        return Advice::report_fault;
    }
    const Standing found = standing(one_sided);
    if (checks.empty() || found.rows == 0) {
        return Advice::none;
    }
    return found.is_ahead() && found.has_all_rows && !is_cut_short ? Advice::make_default
                                                                   : Advice::keep_optional;
}

void show_progress(const std::string &words)
{
    static const Clock::time_point start = Clock::now();
    const auto seconds = std::chrono::duration_cast<std::chrono::seconds>(Clock::now() - start).count();
    std::fprintf(stderr, "[%d:%02d] %s\n", static_cast<int>(seconds / 60), static_cast<int>(seconds % 60),
                 words.c_str());
}

} // namespace nbx::bench
