// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/engine.hpp"
#include "ompi/mca/osc/nbx/sync/epochs.hpp"
#include "ompi/mca/osc/nbx/window/hints.hpp"
#include "opal/mca/common/nbx/runtime.hpp"

// The glue holds a window by this name.
struct nbx_window {};

namespace nbx::osc {

// Our own part of a window, before the ranks have told each other about theirs.
struct OwnPart {
    Block control;
    Block memory;        // what we allocated, which for a shared window is all ranks' or nothing
    SharedBytes segment; // a shared window's memory
    Home home;
};

// What the ranks have told each other.
struct Roster {
    std::vector<Card> cards;
    Blob packed_keys; // `key_stride` for each rank
    std::size_t key_stride = 0;
    std::vector<int> neighbours; // the ranks whose shared memory we can map, we among them
    bool uses_ucx_atomics = false;
};

// One rank's view of a window. Unless a call says otherwise, it needs the ownership.
class Window : public nbx_window {
public:
    struct Setup {
        Runtime &runtime;
        Engine &engine;
        WindowId id;
        int rank;
        int flavor;
        bool shortcuts;
        bool has_accelerator;
        const ompi_win_t *handle;
    };

    Window(const Setup &setup, Hints hints, OwnPart own, Roster roster);
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;
    ~Window() = default;

    static Window &from(nbx_window *handle) noexcept { return *static_cast<Window *>(handle); }

    // These need no ownership.
    Ownership &ownership() const noexcept { return ownership_; }
    Engine &engine() const noexcept { return setup_.engine; }
    Runtime &runtime() const noexcept { return setup_.runtime; }
    Counters &counters() const noexcept { return setup_.engine.counters(); }
    const ompi_win_t *handle() const noexcept { return setup_.handle; }
    int rank() const noexcept { return setup_.rank; }
    int size() const noexcept { return size_; }
    bool has_rank(int rank) const noexcept { return rank >= 0 && rank < size(); }
    int flavor() const noexcept { return setup_.flavor; }
    bool is_dynamic() const noexcept { return flavor() == MPI_WIN_FLAVOR_DYNAMIC; }
    bool uses_ucx_atomics() const noexcept { return roster_.uses_ucx_atomics; }
    bool has_accelerator() const noexcept { return setup_.has_accelerator; }
    // Whether loads and stores are all that ever goes to a mapped target.
    bool maps_purely() const noexcept { return maps_purely_; }
    // Whether a call that breaks MPI's rules, but does no harm, is carried out. Stock components check less
    // than we do, and a refusal must not end a job that has always run. A program that handles errors gets
    // one.
    bool is_lenient() const noexcept;
    // Whether osc/sm would have served, which takes any access at any time.
    bool is_all_shared_memory() const noexcept;
    std::size_t remote_rank_count() const noexcept
    {
        return roster_.cards.size() - roster_.neighbours.size();
    }
    const Card &card(int rank) const noexcept { return roster_.cards[rank]; }
    // The ranks whose memory the program may be able to load and store, in order.
    std::span<const int> loadable_ranks() const noexcept;

    Epochs &epochs() noexcept { return epochs_; }
    Home &home() noexcept { return own_.home; }
    std::span<NeighbourWords> neighbour_words() const noexcept
    {
        return own_.home.control->neighbour_words(roster_.neighbours.size());
    }
    Hints &hints() noexcept { return hints_; }

    // Messages reach the window between these two.
    void open();
    void close() noexcept;

    Target &contact(int rank)
    {
        const auto &target = targets_[rank];
        return target != nullptr ? *target : first_contact(rank);
    }

    // By rank, and null where there has been none.
    std::span<const std::unique_ptr<Target>> contacts() const noexcept { return targets_; }

    // The targets that may have unfinished operations.
    std::vector<Target *> &unflushed() noexcept { return unflushed_; }
    [[gnu::always_inline]] void note_unflushed(Target &target) noexcept
    {
        if (!target.is_listed_unflushed) [[unlikely]] {
            target.is_listed_unflushed = true;
            unflushed_.push_back(&target); // has the capacity since first contact
        }
    }

    // Makes sure that the target's open batch has this room, unless it is too far behind.
    bool make_room(Target &target, std::size_t bytes, std::size_t reply_bytes)
    {
        return target.outbox.has_room(bytes, reply_bytes) || start_batch(target);
    }

    // Waits for something that needs the target's attention, and rings for it if that is slow to come.
    template <typename Done>
    Status wait_on(Target &target, Done done)
    {
        engine().watch(target);
        ++target.waiters;
        Status status = engine().wait({*this, Stall::Awaited::target, target.rank}, done);
        --target.waiters;
        return status;
    }
    // For a message that the target needs even if we now leave MPI.
    Status wait_until_sent(Target &target)
    {
        const auto is_sent = [&target] { return target.link.channel().drained(); };
        return is_sent() ? Status{} : wait_on(target, is_sent);
    }

private:
    Target &first_contact(int rank);
    std::unique_ptr<Target> make_target(int rank);
    void choose_shortcuts(Target &target) const;
    void map_control(Target &target, const Peer &peer);
    void pair_signal_words(Target &target) const noexcept;
    void map_memory(Target &target, const Peer &peer);
    bool start_batch(Target &target);
    bool depends_on_ucx() const noexcept;

    Epochs epochs_;
    Ownership &ownership_;
    Setup setup_;
    bool maps_purely_;
    int size_;
    Roster roster_;
    OwnPart own_;
    std::vector<std::unique_ptr<Target>> targets_; // by rank
    std::size_t contacts_ = 0;
    std::vector<Target *> unflushed_;
    Hints hints_;
};

// A program's thread inside one of a window's calls: it has the ownership.
class Call {
public:
    Call(const Window &window, const char *name) noexcept : owner_{window.ownership()}
    {
        window.engine().enter(name);
    }

private:
    std::lock_guard<Ownership> owner_;
};

} // namespace nbx::osc
