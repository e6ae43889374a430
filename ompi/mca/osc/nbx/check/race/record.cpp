// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/record.hpp"

namespace nbx::osc::check {
namespace {

// A store has no window, so any lock that its rank held on itself counts.
bool exclude_each_other(const Record &one, const Record &other) noexcept
{
    const bool is_same_lock =
        one.window == other.window || one.effect == Effect::store || other.effect == Effect::store;
    return one.origin != other.origin && is_same_lock && std::min(one.lock, other.lock) != Lock::none &&
           std::max(one.lock, other.lock) == Lock::exclusive;
}

// Locks and counters mix operations on one word, as in compare-and-swap to lock and MPI_SUM to unlock. The
// standard does not promise that this is atomic, but it is how such programs are written.
bool is_synchronising(const Record &record) noexcept
{
    return record.may_be_flag() && record.call != NBX_CALL_ACCUMULATE && record.call != NBX_CALL_RACCUMULATE;
}

// MPI lets a rank store a flag that another polls.
bool is_polling_of(const Record &store, const Record &read) noexcept
{
    return store.effect == Effect::store && read.is_atomic() && is_synchronising(read);
}

std::optional<Race::Cause> why_not_atomic(const Record &one, const Record &other, bool is_shifted) noexcept
{
    if (one.origin == other.origin) {
        return std::nullopt; // MPI orders them
    }
    if (one.element_size != 0 && other.element_size != 0 &&
        (one.reduction.element != other.reduction.element || is_shifted)) {
        return Race::Cause::elements;
    }
    if (one.writes() && other.writes() && one.reduction.op != other.reduction.op && !is_synchronising(one) &&
        !is_synchronising(other)) {
        return Race::Cause::operations;
    }
    return std::nullopt;
}

bool are_ordered(const Record &earlier, const Record &later, const Clock &clock) noexcept
{
    // A store is found after the fact, so it may also have come before an access that we already know.
    return earlier.precedes(clock) ||
           (later.effect == Effect::store && *later.done <= earlier.known_of_target) ||
           exclude_each_other(earlier, later);
}

} // namespace

bool Record::precedes(const Clock &clock) const noexcept
{
    return is_done_before(clock) || std::ranges::any_of(witnesses, [&](const auto &witness) {
               return witness.second <= clock[witness.first];
           });
}

void Record::add_witness(Rank rank, Time time)
{
    if (std::ranges::none_of(witnesses, [&](const auto &witness) { return witness.first == rank; })) {
        witnesses.emplace_back(rank, time);
    }
}

std::optional<Race> race_between(const Record &earlier, const Record &later, const Clock &clock)
{
    if ((!earlier.writes() && !later.writes()) || are_ordered(earlier, later, clock) ||
        is_polling_of(earlier, later) || is_polling_of(later, earlier)) {
        return std::nullopt;
    }
    const bool is_incomplete = earlier.issued <= clock[earlier.origin];
    Race race{is_incomplete ? Race::Cause::incomplete : Race::Cause::unordered, {}, 0};
    bool is_shifted = false;
    for_each_meeting(earlier.blocks, later.blocks, [&](std::size_t i, std::size_t j) {
        const Block &one = earlier.blocks[i];
        const Block &other = later.blocks[j];
        const Block common = one.common_with(other);
        race.first_bytes = race.size == 0 ? common : race.first_bytes;
        race.size += common.size();
        const std::uint64_t distance = common.start - std::min(one.start, other.start);
        is_shifted = is_shifted || (later.element_size != 0 && distance % later.element_size != 0);
    });
    if (race.size == 0) {
        return std::nullopt;
    }
    if (earlier.is_atomic() && later.is_atomic()) {
        const auto cause = why_not_atomic(earlier, later, is_shifted);
        return cause ? std::optional{Race{*cause, race.first_bytes, race.size}} : std::nullopt;
    }
    return race;
}

} // namespace nbx::osc::check
