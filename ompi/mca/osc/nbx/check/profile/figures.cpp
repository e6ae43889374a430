// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/profile/figures.hpp"

#include "opal/mca/common/nbx/util/text.hpp"

#include <algorithm>

namespace nbx::osc::check {
namespace {

template <typename Array>
void add_each(Array &sums, const Array &more) noexcept
{
    for (std::size_t index = 0; index < sums.size(); ++index) {
        sums[index] += more[index];
    }
}

template <typename Map>
void add_by_key(Map &sums, const Map &more)
{
    for (const auto &[key, value] : more) {
        sums[key] += value;
    }
}

struct TrafficRow {
    Rank origin;
    Rank target;
    Traffic traffic;
};

struct FenceRow {
    std::uint64_t rank;
    std::uint64_t nanoseconds;
};

} // namespace

CallFigures &CallFigures::operator+=(const CallFigures &other) noexcept
{
    count += other.count;
    bytes += other.bytes;
    nanoseconds += other.nanoseconds;
    round_trips += other.round_trips;
    add_each(sizes, other.sizes);
    add_each(routes, other.routes);
    return *this;
}

Tallies &Tallies::operator+=(const Tallies &other) noexcept
{
    add_each(calls, other.calls);
    for (const auto tally :
         {&Tallies::windows, &Tallies::epochs, &Tallies::tiny_epochs, &Tallies::tiny_epoch_nanoseconds,
          &Tallies::busy_flushes, &Tallies::lone_flushes, &Tallies::private_operations}) {
        this->*tally += other.*tally;
    }
    return *this;
}

CallFigures Tallies::operations() const noexcept
{
    CallFigures sum;
    for (std::size_t call = 0; is_access(call); ++call) {
        sum += calls[call];
    }
    return sum;
}

CallFigures Tallies::all_calls() const noexcept
{
    CallFigures sum;
    for (const CallFigures &call : calls) {
        sum += call;
    }
    return sum;
}

WindowFigures &WindowFigures::operator+=(const WindowFigures &other)
{
    tallies += other.tallies;
    add_by_key(traffic, other.traffic);
    add_by_key(fence_nanoseconds, other.fence_nanoseconds);
    return *this;
}

std::vector<std::pair<Rank, Traffic>> WindowFigures::busiest_targets() const
{
    std::map<Rank, Traffic> by_target;
    for (const auto &[ranks, amount] : traffic) {
        if (ranks.first != ranks.second) {
            by_target[ranks.second] += amount;
        }
    }
    std::vector<std::pair<Rank, Traffic>> targets{by_target.begin(), by_target.end()};
    std::ranges::stable_sort(targets, std::greater{},
                             [](const auto &target) { return target.second.operations; });
    return targets;
}

std::string WindowLabel::describe() const
{
    if (!name.empty()) {
        return text("\"", name, "\"");
    }
    return made_at.empty() ? "all further windows" : text("the windows made at ", made_at);
}

void Profile::add(const WindowLabel &label, const WindowFigures &figures)
{
    windows[windows.size() < max_labels || windows.contains(label) ? label : WindowLabel{}] += figures;
}

Blob Profile::pack() const
{
    Packer pack;
    pack(nanoseconds);
    for (const auto &[label, figures] : windows) {
        std::vector<TrafficRow> traffic;
        for (const auto &[pair, amount] : figures.traffic) {
            traffic.push_back({pair.first, pair.second, amount});
        }
        std::vector<FenceRow> fences;
        for (const auto &[rank, time] : figures.fence_nanoseconds) {
            fences.push_back({rank, time});
        }
        pack(label.name, label.made_at, figures.tallies, traffic, fences);
    }
    return pack.take();
}

bool Profile::merge(Bytes packed)
{
    Unpacker unpack{packed};
    std::uint64_t theirs = 0;
    unpack(theirs);
    nanoseconds = std::max(nanoseconds, theirs);
    while (unpack.ok() && !unpack.rest().empty()) {
        WindowLabel label;
        WindowFigures figures;
        std::vector<TrafficRow> traffic;
        std::vector<FenceRow> fences;
        unpack(label.name, label.made_at, figures.tallies, traffic, fences);
        if (!unpack.ok() || std::ranges::any_of(traffic, [&](const TrafficRow &row) {
                return std::max(row.origin, row.target) >= ranks;
            })) {
            return false;
        }
        for (const TrafficRow &row : traffic) {
            figures.traffic[{row.origin, row.target}] = row.traffic;
        }
        for (const FenceRow &row : fences) {
            figures.fence_nanoseconds[static_cast<Rank>(row.rank)] = row.nanoseconds;
        }
        add(label, figures);
    }
    ranks_heard += unpack.ok() ? 1 : 0;
    return unpack.ok();
}

std::vector<const std::pair<const WindowLabel, WindowFigures> *> Profile::by_time() const
{
    std::vector<const std::pair<const WindowLabel, WindowFigures> *> sorted;
    for (const auto &window : windows) {
        sorted.push_back(&window);
    }
    std::ranges::stable_sort(sorted, std::greater{}, [](const auto *window) {
        return window->second.tallies.all_calls().nanoseconds;
    });
    return sorted;
}

std::map<RankPair, Traffic> Profile::traffic() const
{
    std::map<RankPair, Traffic> sums;
    for (const auto &[label, figures] : windows) {
        add_by_key(sums, figures.traffic);
    }
    return sums;
}

double Profile::seconds_per_rank(std::uint64_t total_nanoseconds) const noexcept
{
    return static_cast<double>(total_nanoseconds) / 1e9 /
           static_cast<double>(std::max<std::size_t>(ranks_heard, 1));
}

double Profile::share_of_run(std::uint64_t total_nanoseconds) const noexcept
{
    return seconds_per_rank(total_nanoseconds) * 1e9 /
           static_cast<double>(std::max<std::uint64_t>(nanoseconds, 1));
}

} // namespace nbx::osc::check
