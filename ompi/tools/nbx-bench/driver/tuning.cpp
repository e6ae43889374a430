// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/tuning.hpp"

#include "ompi/tools/nbx-bench/driver/turns.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace nbx::bench {
namespace {

// Where rank 0's partner must be for a threshold to apply.
enum class Path : std::uint8_t { one_host, tcp, rdma };

struct Knob {
    std::string_view parameter;
    Path path;
    std::string_view group;
    std::string_view kernel;
    int smallest;
    int largest;

    bool is_maximum() const noexcept { return mentions(parameter, "_max_"); }
    std::string framework() const { return std::string{parameter.substr(0, 3)}; }
};

// pml_nbx_max_eager is not here, since lowering it can deadlock a program. The other thresholds apply only to
// derived datatypes, or where the system forbids cross-memory copies.
constexpr std::array knobs{
    Knob{"osc_nbx_max_am_rdma", Path::rdma, "create", "mix", 8, 64 << 10},
    Knob{"osc_nbx_max_am_tcp", Path::tcp, "create", "mix", 4 << 10, 2 << 20},
    Knob{"osc_nbx_min_cma", Path::one_host, "create", "mix", 256, 64 << 10},
    Knob{"osc_nbx_min_split_copy", Path::one_host, "allocate", "mix", 32 << 10, 4 << 20},
    Knob{"pml_nbx_max_stream_shm", Path::one_host, "p2p", "send", 64 << 10, 4 << 20},
    Knob{"pml_nbx_max_stream_tcp", Path::tcp, "p2p", "send", 64 << 10, 4 << 20},
};

bool applies(const Knob &knob, const Results &results)
{
    if (knob.path == Path::one_host) {
        return results.placement.has_near_partner;
    }
    const std::string_view native_rma = knob.path == Path::rdma ? "true" : "false";
    return results.placement.hosts > 1 && mentions(results.doctor, text("\"native_rma\": ", native_rma));
}

Contest contest_for(const Knob &knob, int rounds, double share)
{
    const auto setup = [&](std::string_view value) {
        const std::string setting = text(knob.parameter, "=", value);
        return Setup{setting, {knob.framework() + "=nbx", setting}, true};
    };
    constexpr int min_rounds = 3; // so that no single disturbed sample moves a threshold
    rounds = std::max(rounds, min_rounds);
    Contest contest{text("tuning ", knob.parameter),
                    {setup("0"), setup("inf")},
                    {},
                    knob.path == Path::one_host,
                    rounds,
                    share};
    for (int bytes = knob.smallest; bytes <= knob.largest; bytes *= 2) {
        contest.rows.push_back({knob.group, knob.kernel, bytes});
    }
    return contest;
}

std::map<std::string_view, std::size_t> values_in_effect(const Site &site, std::span<const Knob> wanted,
                                                         Results &results)
{
    std::map<std::string_view, std::size_t> values;
    Job job{site, {nbx_setup, {"osc=nbx", "pml=nbx"}, true}};
    for (const Knob &knob : wanted) {
        const Answer answer = job.ask(text("read ", knob.parameter));
        results.note(job.setup(), text("reading ", knob.parameter), answer);
        if (!answer) {
            break;
        }
        values[knob.parameter] = std::strtoull(answer.words.c_str(), nullptr, 10);
    }
    return values;
}

} // namespace

Threshold best_threshold(std::string parameter, std::size_t in_effect, bool is_maximum,
                         std::span<const Crossing> crossings)
{
    constexpr double clear_gain = 1.1;
    // A split is the number of sizes that count as short. Its cost is the logarithm of their total slowdown.
    std::vector<double> costs{0};
    std::size_t now = 0;
    for (const Crossing &crossing : crossings) {
        costs.push_back(costs.back() - std::log(crossing.ratio));
        now += crossing.bytes < in_effect || (is_maximum && crossing.bytes == in_effect) ? 1 : 0;
    }
    const std::size_t best = std::min_element(costs.begin(), costs.end()) - costs.begin();
    const auto moved = static_cast<double>(std::max(best, now) - std::min(best, now));
    const double gain = best == now ? 1 : std::exp((costs[now] - costs[best]) / moved);
    if (gain < clear_gain) {
        return {std::move(parameter), in_effect, in_effect};
    }
    const std::size_t last_short = best == 0 ? crossings.front().bytes / 2 : crossings[best - 1].bytes;
    return {std::move(parameter), in_effect, is_maximum ? last_short : last_short + 1, gain};
}

void tune(const Site &site, int rounds, Results &results)
{
    std::vector<Knob> wanted;
    std::copy_if(knobs.begin(), knobs.end(), std::back_inserter(wanted),
                 [&](const Knob &knob) { return applies(knob, results); });
    if (Clock::now() > site.deadline) {
        results.gaps.emplace_back("The time ran out before tuning; --seconds gives more.");
        return;
    }
    if (results.placement.hosts > 1 && results.doctor.empty()) {
        results.gaps.emplace_back("Without the doctor's findings, the network's thresholds were not tuned.");
    }
    const auto values = values_in_effect(site, wanted, results);
    const bool was_cut_short = results.is_cut_short; // thresholds do not bear on the recommendation
    for (std::size_t index = 0; index < values.size(); ++index) {
        const Knob &knob = wanted[index];
        const Contest contest = contest_for(knob, rounds, 0.9 / static_cast<double>(values.size() - index));
        std::vector<Crossing> crossings;
        for (const Timing &timing : take_turns(site, contest, results)) {
            if (const auto ratio = timing.ratio(contest.setups[0].name, contest.setups[1].name)) {
                crossings.push_back({static_cast<std::size_t>(timing.row.bytes), *ratio});
            }
        }
        if (crossings.size() == contest.rows.size()) {
            results.thresholds.push_back(best_threshold(
                std::string{knob.parameter}, values.at(knob.parameter), knob.is_maximum(), crossings));
        }
    }
    results.is_cut_short = was_cut_short;
}

} // namespace nbx::bench
