// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/history.hpp"

#include <bit>

namespace nbx::osc::check {
namespace {

std::size_t footprint_of(const Record &record) noexcept
{
    constexpr std::size_t nodes = 192;
    return sizeof record + nodes + record.blocks.size() * sizeof(Block) + record.values.size();
}

bool repeats(const Record &one, const Record &other) noexcept
{
    return one.origin == other.origin && one.place_name == other.place_name && one.call == other.call &&
           one.window == other.window && one.lock == other.lock && one.reduction.op == other.reduction.op &&
           one.reduction.element == other.reduction.element && one.blocks == other.blocks;
}

} // namespace

void History::add(RecordPtr record)
{
    const Block hull = hull_of(record->blocks);
    const std::uint64_t max_size = UINT64_MAX >> std::countl_zero(hull.size());
    ByStart &by_start = indexes_[2 * record->target + (record->writes() ? 1 : 0)][max_size];
    const auto [first, last] = by_start.equal_range(hull.start);
    const auto same =
        std::find_if(first, last, [&](const auto &entry) { return repeats(*entry.second->record, *record); });
    if (same != last) {
        erase(same->second);
    }
    bytes_ += footprint_of(*record);
    const auto entry = entries_.insert(entries_.end(), {std::move(record), &by_start, {}});
    entry->position = by_start.emplace(hull.start, entry);
    for (; bytes_ > max_bytes_; ++forgotten_early_) {
        erase(entries_.begin());
    }
}

void History::forget_before(const Clock &horizon)
{
    for (auto entry = entries_.begin(); entry != entries_.end();) {
        entry = entry->record->precedes(horizon) ? erase(entry) : std::next(entry);
    }
    bytes_kept_ = bytes_;
}

History::Entries::iterator History::erase(Entries::iterator entry) noexcept
{
    bytes_ -= footprint_of(*entry->record);
    entry->by_start->erase(entry->position);
    return entries_.erase(entry);
}

} // namespace nbx::osc::check
