// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/tools/nbx-bench/driver/tuning.hpp"

#include "ompi/tools/nbx-bench/driver/turns.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace nbx::bench {
namespace {

// How rank 0 must reach its partner for a threshold to apply. The first two are on one host, where the system
// allows cross-memory attach and where it forbids that.
enum class Path : std::uint8_t { cma, no_cma, tcp, rdma };

struct Knob {
    std::string_view parameter;
    Path path;
    std::string_view group;
    std::string_view kernel;
    int smallest;
    int largest;

    bool is_maximum() const noexcept { return mentions(parameter, "_max_"); }
    bool is_near() const noexcept { return path == Path::cma || path == Path::no_cma; }
    std::string framework() const { return std::string{parameter.substr(0, 3)}; }
};

// The windows are created ones, since on mapped memory a copy is split only from four times min_split_copy.
// docs/bench.md says why pml_nbx_max_eager and osc_nbx_min_rma_block are not here.
constexpr std::array knobs{
    Knob{"osc_nbx_max_am_rdma", Path::rdma, "create", "mix", 8, 64 << 10},
    Knob{"osc_nbx_max_am_tcp", Path::tcp, "create", "mix", 4 << 10, 2 << 20},
    Knob{"osc_nbx_max_am_shm", Path::no_cma, "create", "mix", 4 << 10, 2 << 20},
    Knob{"osc_nbx_min_cma", Path::cma, "create", "mix", 256, 64 << 10},
    Knob{"osc_nbx_min_split_copy", Path::cma, "create", "mix", 32 << 10, 4 << 20},
    Knob{"pml_nbx_max_stream_shm", Path::cma, "p2p", "send", 64 << 10, 4 << 20},
    Knob{"pml_nbx_max_stream_tcp", Path::tcp, "p2p", "send", 64 << 10, 4 << 20},
};

bool applies(const Knob &knob, const Results &results)
{
    if (knob.is_near()) {
        return results.placement.has_near_partner &&
               mentions(results.doctor, R"("name": "attach-forbidden")") == (knob.path == Path::no_cma);
    }
    const std::string_view native_rma = knob.path == Path::rdma ? "true" : "false";
    return results.placement.hosts > 1 && mentions(results.doctor, text("\"native_rma\": ", native_rma));
}

Contest contest_for(const Knob &knob, int rounds, double share)
{
    const auto setup = [&](std::string_view value) {
        const std::string setting = text(knob.parameter, "=", value);
        return setup_of_nbx(setting, {knob.framework() + "=nbx", setting});
    };
    constexpr int min_rounds = 3; // so that no single disturbed sample moves a threshold
    rounds = std::max(rounds, min_rounds);
    Contest contest{
        text("tuning ", knob.parameter), {setup("0"), setup("inf")}, {}, knob.is_near(), rounds, share};
    for (int bytes = knob.smallest; bytes <= knob.largest; bytes *= 2) {
        contest.rows.push_back({knob.group, knob.kernel, bytes});
    }
    return contest;
}

// Where the site has fixed a threshold, both jobs of its contest would take the same protocol.
void drop_fixed(const Site &site, std::vector<Knob> &wanted, Results &results)
{
    Words parameters{"osc=nbx", "pml=nbx"};
    for (const Knob &knob : wanted) {
        parameters.push_back(text(knob.parameter, "=12345"));
    }
    Job job{site, setup_of_nbx(nbx_setup, parameters)};
    std::vector<Knob> settable;
    for (const Knob &knob : wanted) {
        const Answer answer = job.ask(text("verify ", knob.parameter));
        if (answer) {
            settable.push_back(knob);
        } else if (answer.kind == Answer::Kind::unsupported) {
            results.gaps.push_back(
                text(knob.parameter, " was not tuned, since it cannot be set (", answer.words, ")."));
        } else {
            results.note(job.setup(), text("setting ", knob.parameter), answer);
            break;
        }
    }
    wanted = std::move(settable);
}

std::map<std::string_view, std::size_t> values_in_effect(const Site &site, std::span<const Knob> wanted,
                                                         Results &results)
{
    std::map<std::string_view, std::size_t> values;
    Job job{site, setup_of_nbx(nbx_setup, {"osc=nbx", "pml=nbx"})};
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
    const bool was_cut_short = results.is_cut_short; // thresholds do not bear on the recommendation
    drop_fixed(site, wanted, results);
    const auto values = values_in_effect(site, wanted, results);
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
