// SPDX-License-Identifier: BSD-3-Clause
// An access as the detector remembers it, and the rules for when two of them race.
#pragma once

#include "ompi/mca/osc/nbx/check/race/order.hpp"

#include <optional>
#include <string>

namespace nbx::osc::check {

struct Record : AccessEvent {
    Rank origin = 0;
    Blocks blocks{}; // in order, by the target's addresses
    Blob values{};   // what a short put writes to them
    Time issued = 0;
    Time known_of_target = 0;     // the origin's clock for the target, at that time
    std::shared_ptr<Time> done{}; // 0 while it is incomplete
    // Ranks that may have seen its effect, and so know that it is complete, with the time of that.
    std::vector<std::pair<Rank, Time>> witnesses{};
    const std::string *place_name = nullptr;
    std::shared_ptr<const std::string> window_name{};

    bool writes() const noexcept { return effect != Effect::get && effect != Effect::atomic_read; }
    bool is_atomic() const noexcept
    {
        return effect == Effect::atomic_read || effect == Effect::atomic_write;
    }
    bool may_be_flag() const noexcept { return hull_of(blocks).size() <= max_flag_size; }
    bool is_done_before(const Clock &clock) const noexcept { return *done != 0 && *done <= clock[origin]; }
    bool precedes(const Clock &clock) const noexcept;
    void add_witness(Rank rank, Time time);
};

struct Race {
    enum class Cause : std::uint8_t {
        unordered,
        incomplete, // the first was issued before the second, but not completed
        operations, // two accumulates with different operations
        elements,   // two accumulates with different datatypes, or with elements that overlap in part
    };

    Cause cause;
    Block first_bytes;  // the first block that both touch
    std::uint64_t size; // of all such blocks
};

// `clock` is that of the later access's origin.
std::optional<Race> race_between(const Record &earlier, const Record &later, const Clock &clock);

} // namespace nbx::osc::check
