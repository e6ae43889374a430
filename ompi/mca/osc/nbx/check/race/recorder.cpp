// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/recorder.hpp"

#include "ompi/mca/osc/nbx/check/race/own_memory.hpp"
#include "ompi/mca/osc/nbx/datatype/layout.hpp"

namespace nbx::osc::check {
namespace {

constexpr std::size_t max_guarded_blocks = 4096;
constexpr std::size_t max_guarded_buffer = 4 << 20;
constexpr std::size_t max_guarded_bytes = 64 << 20;
constexpr Budget::Time cost_of_watch = std::chrono::microseconds{100};

Block hull_of(const nbx_osc_buffer_t &buffer) noexcept
{
    const Reach reach = reach_of(buffer).value_or(Reach{});
    return {address_of(buffer.address) + reach.lower, address_of(buffer.address) + reach.upper};
}

Blocks guardable_blocks(const nbx_osc_buffer_t &buffer, std::uint64_t bytes)
{
    Blocks blocks = blocks_of(cursor_over(buffer), std::min<std::uint64_t>(bytes, max_guarded_buffer),
                              max_guarded_blocks);
    const bool is_on_device =
        !blocks.empty() && nbx_has_accelerator() && nbx_is_device_memory(pointer_to(blocks.front().start));
    return is_on_device ? Blocks{} : blocks;
}

} // namespace

std::size_t Pending::footprint() const noexcept
{
    return sizeof *this + (source ? source->bytes().size() : 0) + (result ? size_of(result->blocks()) : 0);
}

Recording::Recording(Recorder &recorder) : state_{recorder}, lock_{recorder.mutex_}
{
    if (state_.thread_ != std::this_thread::get_id() && nbx_thread_multiple()) {
        stop_pairing();
    }
}

void Recording::stop_pairing()
{
    if (!std::exchange(state_.is_unordered_, true)) {
        journal().add({EventKind::unordered});
        journal().settle();
    }
}

Place Recording::place()
{
    if (place_ == nullptr) {
        place_ = unlocked([&] { return state_.places_.of_this_call(); });
    }
    return place_;
}

// A get into window memory looks like a store, and may land at any time until it is complete.
void Recording::scan()
{
    const auto changes =
        state_.fetches_into_windows_ == 0 && !state_.is_unordered_ ? memory().scan() : std::nullopt;
    if (!changes) {
        journal().add({EventKind::unscanned});
        return;
    }
    static const std::string nowhere;
    const ScanEvent scan{journal().number_of(changes->blocks.empty() ? &nowhere : place()),
                         state_.strongest_own_lock_};
    journal().add({EventKind::scan}, scan, changes->blocks, changes->values);
    state_.strongest_own_lock_ = Lock::none;
    note_own_lock(Lock::none, 0);
}

void Recording::note_own_lock(Lock lock, int change) noexcept
{
    state_.own_locks_.at(static_cast<std::size_t>(lock)) += change;
    for (const Lock held : {Lock::shared, Lock::exclusive}) {
        if (state_.own_locks_.at(static_cast<std::size_t>(held)) != 0) {
            state_.strongest_own_lock_ = std::max(state_.strongest_own_lock_, held);
        }
    }
}

// Programs pass one variable as both operand and result, and that does no harm. A result in window memory is
// not held back, since other ranks may read it as soon as their own fence returns.
void Recording::guard(Pending &operation, const nbx_access_t &access, std::uint64_t fetched_bytes)
{
    const Block result_hull = hull_of(access.result);
    operation.fetches_into_window = memory().meets(result_hull);
    const Block compared{address_of(access.compare), address_of(access.compare) + fetched_bytes};
    if (hull_of(access.source).meets(result_hull) ||
        (access.compare != nullptr && compared.meets(result_hull)) || !can_copy_own_memory() ||
        state_.guarded_bytes_ > max_guarded_bytes || !state_.guard_budget_.allows()) {
        return;
    }
    if (Blocks source = guardable_blocks(access.source, bytes_in(access.source)); !source.empty()) {
        check_reuse(operation, source);
        if (!operation.shares_result) {
            state_.guard_budget_.spend(2 * Budget::cost_of_copy(source.size(), size_of(source)));
            operation.source = SourceGuard::copy(std::move(source));
        }
    }
    Blocks result = guardable_blocks(access.result, fetched_bytes);
    // These two calls take no datatype for the result, so it could not be packed.
    const bool is_one_element =
        operation.call == NBX_CALL_FETCH_AND_OP || operation.call == NBX_CALL_COMPARE_AND_SWAP;
    if (!result.empty() && size_of(result) == fetched_bytes && !operation.fetches_into_window &&
        (!is_one_element || result.size() == 1)) {
        check_reuse(operation, result);
        state_.guard_budget_.spend(3 * Budget::cost_of_copy(result.size(), fetched_bytes));
        operation.result.emplace(std::move(result));
    }
}

// It compares first blocks only.
void Recording::check_reuse(Pending &operation, const Blocks &buffer)
{
    const auto after = state_.results_.lower_bound(buffer.front().end);
    if (after == state_.results_.begin()) {
        return;
    }
    Pending &earlier = *std::prev(after)->second;
    if (!earlier.is_checked && earlier.result->blocks().front().meets(buffer.front())) {
        earlier.shares_result = operation.shares_result = true;
        BufferRace race = describe(earlier, {BufferRace::Kind::result_reused, 0, operation.place});
        race.other_call = operation.call;
        journal().add({EventKind::buffer_race}, race);
    }
}

std::uint64_t Recording::add(int target, Pending operation)
{
    const PendingKey key{operation.window, target, next_serial()};
    Pending &added = state_.pending_.emplace(key, std::move(operation)).first->second;
    ++state_.pending_count_;
    state_.guarded_bytes_ += added.footprint();
    state_.fetches_into_windows_ += added.fetches_into_window ? 1 : 0;
    if (added.result) {
        state_.results_.emplace(added.result->blocks().front().start, &added);
        added.result->poison();
    }
    if (added.result && state_.watch_budget_.allows()) {
        added.result->watch();
        state_.watch_budget_.spend(added.result->is_watching() ? cost_of_watch : cost_of_watch / 50);
    }
    return std::get<2>(key);
}

BufferRace Recording::describe(const Pending &operation, const Misuse &misuse)
{
    return {operation.window,
            misuse.offset,
            journal().number_of(operation.place),
            misuse.place != nullptr ? journal().number_of(misuse.place) : UINT32_MAX,
            operation.target,
            static_cast<std::uint8_t>(operation.call),
            0,
            misuse.kind};
}

std::optional<Misuse> Recording::check(Pending &operation)
{
    const auto touch = operation.result ? operation.result->find_touch(state_.places_) : std::nullopt;
    if (operation.shares_result) {
        return touch;
    }
    const auto store = operation.result ? operation.result->find_store() : std::nullopt;
    if (touch || store) {
        return touch ? touch : store;
    }
    return operation.source ? operation.source->check() : std::nullopt;
}

void Recording::begin_completion(const Scope &scope)
{
    completes_up_to_ = state_.serial_;
    std::vector<BufferRace> races;
    for (auto entry = state_.pending_.lower_bound(scope.first);
         entry != state_.pending_.end() && entry->first <= scope.last; ++entry) {
        Pending &operation = entry->second;
        if (std::exchange(operation.is_checked, true)) {
            continue;
        }
        if (const auto misuse = check(operation)) {
            races.push_back(describe(operation, *misuse));
        }
    }
    for (BufferRace &race : races) {
        race.other_place = race.other_place != UINT32_MAX ? race.other_place : journal().number_of(place());
        journal().add({EventKind::buffer_race}, race);
    }
    if (!races.empty()) {
        journal().ask(); // the program may be about to crash on its wrong data
    }
}

bool Recording::end_completion(const Scope &scope)
{
    bool has_fetched = false;
    for (auto entry = state_.pending_.lower_bound(scope.first);
         entry != state_.pending_.end() && entry->first <= scope.last;) {
        if (std::get<2>(entry->first) > completes_up_to_) {
            ++entry;
            continue;
        }
        has_fetched = has_fetched || entry->second.id != 0;
        finish(entry->second);
        entry = state_.pending_.erase(entry);
    }
    return has_fetched;
}

void Recording::finish(Pending &operation)
{
    if (operation.result) {
        operation.result->deliver();
        const auto [first, last] = state_.results_.equal_range(operation.result->blocks().front().start);
        state_.results_.erase(
            std::find_if(first, last, [&](const auto &entry) { return entry.second == &operation; }));
    }
    if (operation.id != 0) {
        journal().add({.kind = EventKind::done, .key = operation.id});
    }
    for (const Key grant : operation.grants) {
        journal().acquire(grant);
    }
    if (operation.fetched.size() != 0) {
        journal().add({.kind = EventKind::fetched, .peer = operation.target}, operation.fetched);
    }
    --state_.pending_count_;
    state_.guarded_bytes_ -= operation.footprint();
    state_.fetches_into_windows_ -= operation.fetches_into_window ? 1 : 0;
}

} // namespace nbx::osc::check
