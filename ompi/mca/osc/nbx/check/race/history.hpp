// SPDX-License-Identifier: BSD-3-Clause
// The accesses to all ranks' memory that a later one may still race with.
#pragma once

#include "ompi/mca/osc/nbx/check/race/record.hpp"

#include <list>

namespace nbx::osc::check {

using RecordPtr = std::shared_ptr<Record>;

class History {
public:
    // Beyond `max_bytes`, it forgets the oldest.
    History(std::size_t ranks, std::size_t max_bytes) : indexes_(2 * ranks), max_bytes_{max_bytes} {}

    // Calls `visit` with each record of a read, or of a write, whose hull meets the block.
    template <typename Visit>
    void for_each_near(Rank target, bool writes, const Block &block, Visit visit) const
    {
        for (const auto &[max_size, by_start] : index_of(target, writes)) {
            const auto end = by_start.lower_bound(block.end);
            for (auto entry = by_start.lower_bound(block.start - std::min(block.start, max_size));
                 entry != end; ++entry) {
                if (hull_of(entry->second->record->blocks).meets(block)) {
                    visit(*entry->second->record);
                }
            }
        }
    }

    // Replaces a record that the new one repeats.
    void add(RecordPtr record);
    void forget_before(const Clock &horizon);
    // Since forget_before. A few large records could otherwise reach the limit before the next call.
    bool has_grown_much() const noexcept { return bytes_ > bytes_kept_ + max_bytes_ / 8; }

    std::size_t size() const noexcept { return entries_.size(); }
    std::size_t bytes() const noexcept { return bytes_; }
    std::uint64_t forgotten_early() const noexcept { return forgotten_early_; }

private:
    struct Entry;
    using Entries = std::list<Entry>;
    using ByStart = std::multimap<Address, Entries::iterator>;
    // By a bound on the size of their hulls, so that a search knows how far back to start.
    using Index = std::map<std::uint64_t, ByStart>;
    struct Entry {
        RecordPtr record;
        ByStart *by_start;
        ByStart::iterator position;
    };

    const Index &index_of(Rank target, bool writes) const noexcept
    {
        return indexes_[2 * target + (writes ? 1 : 0)];
    }
    Entries::iterator erase(Entries::iterator entry) noexcept;

    Entries entries_; // oldest first
    std::vector<Index> indexes_;
    std::size_t bytes_ = 0;
    std::size_t bytes_kept_ = 0;
    std::size_t max_bytes_;
    std::uint64_t forgotten_early_ = 0;
};

} // namespace nbx::osc::check
