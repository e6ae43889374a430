#include "random/actor.hpp"

#include "random/layouts.hpp"

#include <algorithm>
#include <sstream>

namespace nbx::test {
namespace {

constexpr std::size_t window_bytes = 512 * kib;

MPI_Op commuting_op(Dice &dice)
{
    return dice.pick(std::array<MPI_Op, 6>{MPI_SUM, MPI_SUM, MPI_BXOR, MPI_BOR, MPI_MAX, MPI_MIN});
}

MPI_Op any_op(Dice &dice)
{
    return dice.one_in(3) ? MPI_REPLACE : commuting_op(dice);
}

bool is_atomic(Call call)
{
    return !is_put(call) && !is_get(call);
}

} // namespace

Actor::Actor(Flavour flavour, std::uint64_t seed, MPI_Comm comm)
    : dice_{seed}, single_intrinsic_{dice_.one_in(5)},
      window_{flavour,
              window_bytes,
              {.comm = comm, .hints = {{"acc_single_intrinsic", single_intrinsic_ ? "true" : "false"}}}},
      model_{window_, dice_.seed()}
{
}

// Exclusive locks are taken for one action at a time instead, which cannot deadlock.
void Actor::open_epoch()
{
    sync_ = dice_.pick(every_sync);
    if (sync_ != Sync::exclusive_lock) {
        const Ints everyone = counting_from(0, window_.ranks());
        epoch_.emplace(window_, sync_, everyone, everyone);
    }
    release_all_claims();
}

void Actor::close_epoch_and_check()
{
    epoch_.reset();
    model_.check_after_epoch();
}

void Actor::act()
{
    const int choice = dice_.below(40);
    if (choice < 8) {
        ordered_accumulates();
    } else if (choice < 14) {
        crowd_on_one_location();
    } else if (choice < 20 && is_passive(sync_)) {
        flushed_sequence();
    } else if (choice < 23 && is_held_passively()) {
        complete_locally();
    } else if (choice < 25 && is_held_passively()) {
        flush_and_check();
    } else {
        lone_transfer();
    }
}

Call Actor::random_call()
{
    for (;;) {
        if (const Call call = dice_.pick(every_call); is_passive(sync_) || !has_request(call)) {
            return call;
        }
    }
}

Step Actor::random_step(Call call, MPI_Op op, Datatypes &types)
{
    Step step{
        .call = call, .target_layout = {1, MPI_UINT32_T}, .op = op, .comparison_holds = dice_.one_in(2)};
    if (fetches(call) && dice_.one_in(4)) {
        step.op = MPI_NO_OP;
    }
    const bool single = call == Call::fetch_and_op || call == Call::compare_and_swap;
    if (!single && !(single_intrinsic_ && is_atomic(call))) {
        const int words = random_word_count(dice_);
        step.target_layout = random_layout(dice_, words, types);
        step.source_layout = random_layout(dice_, words, types);
        step.result_layout = random_layout(dice_, words, types);
    }
    std::ostringstream label;
    label << "under " << sync_;
    step.label = label.str();
    return step;
}

std::optional<std::size_t> Actor::claim(int target, const std::vector<Step> &steps)
{
    Footprint largest;
    for (const Step &step : steps) {
        const Footprint footprint = footprint_of(step.target_layout);
        largest = {std::max(largest.lowest, footprint.lowest), std::max(largest.bytes, footprint.bytes)};
    }
    // An offset below a layout's lowest byte would need a negative displacement.
    const std::size_t offset =
        std::max<std::size_t>(unclaimed_[target], largest.lowest) + sizeof(Word) * dice_.below(3);
    const std::size_t end = offset + largest.bytes;
    if (end > window_bytes) {
        return std::nullopt;
    }
    unclaimed_[target] = end;
    return offset;
}

void Actor::release_all_claims()
{
    unclaimed_.assign(window_.ranks(), 0);
}

void Actor::perform(int origin, int target, std::size_t offset, std::span<Step> steps, bool flush_each)
{
    const bool mine = origin == window_.rank();
    std::optional<Epoch> lock;
    if (mine && sync_ == Sync::exclusive_lock) {
        lock.emplace(window_, sync_, Ints{target}, Ints{});
    }
    for (Step &step : steps) {
        step.offset = offset;
        model_.perform(origin, target, step);
        if (mine && flush_each) {
            MPI_Win_flush(target, window_.get());
        }
    }
    operations_ += mine ? steps.size() : 0;
}

void Actor::one_origin(std::vector<Step> steps, bool flush_each)
{
    const int origin = dice_.below(window_.ranks());
    const int target = dice_.below(window_.ranks());
    if (const auto offset = claim(target, steps)) {
        perform(origin, target, *offset, steps, flush_each);
    }
}

void Actor::lone_transfer()
{
    Datatypes types;
    const Call call = random_call();
    one_origin({random_step(call, any_op(dice_), types)}, false);
}

void Actor::ordered_accumulates()
{
    Datatypes types;
    MPI_Op op = any_op(dice_);
    std::vector<Step> steps;
    for (const int length = dice_.between(2, 6); std::ssize(steps) < length;) {
        if (const Call call = random_call(); is_atomic(call) && call != Call::compare_and_swap) {
            steps.push_back(random_step(call, op, types));
        }
    }
    one_origin(std::move(steps), false);
}

void Actor::flushed_sequence()
{
    Datatypes types;
    std::vector<Step> steps(dice_.between(2, 5));
    for (Step &step : steps) {
        const Call call = random_call();
        step = random_step(call, any_op(dice_), types);
    }
    one_origin(std::move(steps), true);
}

void Actor::crowd_on_one_location()
{
    Datatypes types;
    MPI_Op op = commuting_op(dice_);
    std::vector<Step> steps(window_.ranks());
    for (Step &step : steps) {
        step = random_step(is_passive(sync_) && dice_.one_in(3) ? Call::raccumulate : Call::accumulate, op,
                           types);
    }
    const int target = dice_.below(window_.ranks());
    if (const auto offset = claim(target, steps)) {
        for (int origin = 0; origin < window_.ranks(); ++origin) {
            perform(origin, target, *offset, {&steps[origin], 1}, false);
        }
    }
}

void Actor::complete_locally()
{
    if (dice_.one_in(2)) {
        model_.wait_for_requests();
    } else {
        MPI_Win_flush_local_all(window_.get());
        model_.retire_all();
    }
}

void Actor::flush_and_check()
{
    if (dice_.one_in(2)) {
        MPI_Win_flush_all(window_.get());
    } else {
        for (int target = 0; target < window_.ranks(); ++target) {
            MPI_Win_flush(target, window_.get());
        }
    }
    model_.retire_all();
    model_.check_inside_epoch();
    release_all_claims();
}

} // namespace nbx::test
