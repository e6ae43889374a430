// One window, its model, and a stream of random but valid epochs on it.
//
// All ranks of the window throw the same dice, so each knows what the others do. Between two points at which
// everything is complete, each action has a part of its target's memory to itself. Within an action the
// outcome is fixed by accumulate ordering, by flushes, or by an operation that commutes.
#pragma once

#include "harness/epoch.hpp"
#include "harness/model.hpp"
#include "random/dice.hpp"

#include <optional>

namespace nbx::test {

class Actor : Pinned {
public:
    // All four are collective.
    Actor(Flavour flavour, std::uint64_t seed, MPI_Comm comm = MPI_COMM_WORLD);
    void open_epoch();
    void act();
    void close_epoch_and_check();

    // That this rank issued.
    std::uint64_t operations() const { return operations_; }

private:
    bool is_held_passively() const { return is_passive(sync_) && sync_ != Sync::exclusive_lock; }
    Call random_call();
    Step random_step(Call call, MPI_Op op, Datatypes &types);
    std::optional<std::size_t> claim(int target, const std::vector<Step> &steps);
    void release_all_claims();
    void perform(int origin, int target, std::size_t offset, std::span<Step> steps, bool flush_each);

    void one_origin(std::vector<Step> steps, bool flush_each);
    void lone_transfer();
    void ordered_accumulates();
    void flushed_sequence();
    void crowd_on_one_location();
    void complete_locally();
    void flush_and_check();

    Dice dice_;
    bool single_intrinsic_;
    Window window_;
    Model model_;
    Sync sync_ = Sync::fence;
    std::optional<Epoch> epoch_;
    std::vector<std::size_t> unclaimed_; // the first free offset in each rank's memory
    std::uint64_t operations_ = 0;
};

} // namespace nbx::test
