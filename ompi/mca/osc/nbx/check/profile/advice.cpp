// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/profile/advice.hpp"

#include "ompi/mca/osc/nbx/check/profile/words.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>

namespace nbx::osc::check {
namespace {

constexpr std::size_t max_advice = 6;
// Fewer calls than this are no pattern.
constexpr std::uint64_t many = 1000;

struct Subject {
    const Profile &profile;
    const WindowFigures &figures;
    const Tallies &tallies;
    std::string name;

    std::string time(std::uint64_t nanoseconds) const
    {
        return name_seconds(profile.seconds_per_rank(nanoseconds)) + " a rank";
    }
};

using Rule = std::optional<Advice>(const Subject &);

std::optional<Advice> tiny_epochs(const Subject &window)
{
    const Tallies &tallies = window.tallies;
    if (tallies.tiny_epochs < many || tallies.tiny_epochs * 2 < tallies.epochs) {
        return std::nullopt;
    }
    const bool waits_in_unlocks =
        tallies.calls[NBX_CALL_UNLOCK].round_trips * 2 > tallies.epochs &&
        (tallies.calls[NBX_CALL_PUT].count + tallies.calls[NBX_CALL_ACCUMULATE].count) * 2 >
            tallies.operations().count;
    return Advice{"tiny-epochs",
                  text(name_share(share_of(tallies.tiny_epochs, tallies.epochs)), " of the ",
                       name_count(tallies.epochs), " epochs on ", window.name,
                       " move under 16 bytes, and take ", window.time(tallies.tiny_epoch_nanoseconds),
                       ". Send whole contiguous sections in one epoch",
                       waits_in_unlocks ? ", or see osc_nbx_defer_unlock." : "."),
                  tallies.tiny_epoch_nanoseconds};
}

std::optional<Advice> lone_flushes(const Subject &window)
{
    const Tallies &tallies = window.tallies;
    if (tallies.lone_flushes < many || tallies.lone_flushes * 2 < tallies.busy_flushes) {
        return std::nullopt;
    }
    std::uint64_t nanoseconds = 0;
    for (std::size_t call = NBX_CALL_FLUSH; is_flush(call); ++call) {
        nanoseconds += tallies.calls[call].nanoseconds;
    }
    return Advice{"lone-flushes",
                  text(name_count(tallies.lone_flushes), " flushes on ", window.name,
                       " wait a round trip for a single operation, and its flushes take ",
                       window.time(nanoseconds), ". Issue several operations, and then flush once."),
                  nanoseconds};
}

std::optional<Advice> small_operations(const Subject &window)
{
    CallFigures moves = window.tallies.calls[NBX_CALL_PUT];
    moves += window.tallies.calls[NBX_CALL_GET];
    const std::uint64_t completions = window.tallies.epochs + window.tallies.busy_flushes;
    if (moves.sizes.front() < many || moves.sizes.front() * 2 < moves.count ||
        moves.count < 16 * completions) {
        return std::nullopt;
    }
    return Advice{
        "small-operations",
        text(name_share(share_of(moves.sizes.front(), moves.count)), " of the ", name_count(moves.count),
             " puts and gets on ", window.name, " move under 16 bytes, and the calls take ",
             window.time(moves.nanoseconds),
             ". Move neighbouring elements in one call, with a derived datatype if they are strided."),
        moves.nanoseconds};
}

std::optional<Advice> hot_target(const Subject &window)
{
    const auto targets = window.figures.busiest_targets();
    const CallFigures operations = window.tallies.operations();
    std::size_t origins = 0;
    for (const auto &[ranks, traffic] : window.figures.traffic) {
        origins +=
            !targets.empty() && ranks.second == targets.front().first && ranks.first != ranks.second ? 1 : 0;
    }
    if (origins < 3 || targets.front().second.operations < many ||
        targets.front().second.operations * 2 <= operations.count) {
        return std::nullopt;
    }
    return Advice{"hot-target",
                  text("Rank ", targets.front().first, " is the target of ",
                       name_share(share_of(targets.front().second.operations, operations.count)),
                       " of the operations on ", window.name, ", from ", origins,
                       " other ranks. Spread that data, or take more work from a counter at a time."),
                  window.tallies.all_calls().nanoseconds / 2};
}

std::optional<Advice> lock_waits(const Subject &window)
{
    constexpr std::uint64_t slow_lock_nanoseconds = 100'000;
    const CallFigures &locks = window.tallies.calls[NBX_CALL_LOCK];
    if (window.profile.share_of_run(locks.nanoseconds) < 0.1 ||
        locks.nanoseconds < locks.count * slow_lock_nanoseconds) {
        return std::nullopt;
    }
    return Advice{"lock-waits",
                  text("MPI_Win_lock on ", window.name, " waits ", window.time(locks.nanoseconds),
                       ". Hold exclusive locks for less time, or use accumulates under a shared lock."),
                  locks.nanoseconds};
}

std::optional<Advice> late_rank(const Subject &window)
{
    const auto &waits = window.figures.fence_nanoseconds;
    if (waits.size() < 2) {
        return std::nullopt;
    }
    const auto [least, most] =
        std::ranges::minmax_element(waits, {}, [](const auto &wait) { return wait.second; });
    if (share_of(most->second - least->second, window.profile.nanoseconds) < 0.2 ||
        least->second * 2 > most->second) {
        return std::nullopt;
    }
    const auto seconds = [](const auto &wait) {
        return name_seconds(static_cast<double>(wait->second) / 1e9);
    };
    return Advice{"late-rank",
                  text("In the fences on ", window.name, ", rank ", most->first, " waits ", seconds(most),
                       " and rank ", least->first, " only ", seconds(least), ", so rank ", least->first,
                       " comes late. Balance the work, or use post and start between neighbours."),
                  window.tallies.calls[NBX_CALL_FENCE].nanoseconds};
}

std::optional<Advice> private_memory(const Subject &window)
{
    const Tallies &tallies = window.tallies;
    if (tallies.private_operations < many || tallies.private_operations * 2 < tallies.operations().count) {
        return std::nullopt;
    }
    return Advice{"private-memory",
                  text(name_count(tallies.private_operations), " operations on ", window.name,
                       " go as messages within one host, since the memory is the program's own. With "
                       "MPI_Win_allocate they are loads and stores."),
                  tallies.all_calls().nanoseconds / 2};
}

std::optional<Advice> short_lived_windows(const Subject &window)
{
    const Tallies &tallies = window.tallies;
    if (tallies.windows < many / 10 || tallies.operations().count > 16 * tallies.calls[NBX_CALL_FREE].count) {
        return std::nullopt;
    }
    return Advice{"short-lived-windows",
                  text("There are ", name_count(tallies.windows), " of ", window.name,
                       ", each for a few operations. Making and freeing one are collectives, so keep a "
                       "window and use it again."),
                  tallies.calls[NBX_CALL_FREE].nanoseconds};
}

constexpr std::array<Rule *, 8> rules{tiny_epochs, lone_flushes, small_operations, hot_target,
                                      lock_waits,  late_rank,    private_memory,   short_lived_windows};

} // namespace

std::vector<Advice> advice_for(const Profile &profile)
{
    std::vector<Advice> all;
    for (const auto &[label, figures] : profile.windows) {
        const Subject subject{profile, figures, figures.tallies, label.describe()};
        for (Rule *rule : rules) {
            if (auto advice = rule(subject)) {
                all.push_back(std::move(*advice));
            }
        }
    }
    std::ranges::stable_sort(all, std::greater{}, &Advice::nanoseconds);
    all.resize(std::min(all.size(), max_advice));
    return all;
}

} // namespace nbx::osc::check
