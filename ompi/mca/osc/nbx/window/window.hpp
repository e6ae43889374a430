// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/engine.hpp"
#include "ompi/mca/osc/nbx/window/epochs.hpp"
#include "ompi/mca/osc/nbx/window/hints.hpp"
#include "ompi/mca/osc/nbx/window/window_table.hpp"

// The glue holds a window by this name.
struct nbx_window {};

namespace nbx::osc {

// The values of osc_nbx_remote_atomics.
enum class RemoteAtomics : std::uint8_t { automatic, network, message };

// Our own part of a window, before the ranks have told each other about theirs.
struct OwnPart {
    Block control;
    Block memory;        // what we allocated, which for a shared window is all ranks' or nothing
    SharedBytes segment; // a shared window's memory
    std::optional<Registration> control_registration;
    ExposedPart exposed;
};

// One rank's view of a window. Unless a call says otherwise, it needs the worker lock.
class Window final : public nbx_window, public StallReporter, Immovable {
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
        RemoteAtomics remote_atomics = RemoteAtomics::message;
    };

    Window(const Setup &setup, Hints hints, OwnPart own, WindowTable table);

    static Window &from(nbx_window *handle) noexcept { return *static_cast<Window *>(handle); }

    // These need no worker lock.
    Worker &worker() const noexcept { return worker_; }
    Engine &engine() const noexcept { return setup_.engine; }
    Runtime &runtime() const noexcept { return setup_.runtime; }
    Counters &counters() const noexcept { return setup_.engine.counters(); }
    const ompi_win_t *handle() const noexcept { return setup_.handle; }
    int rank() const noexcept { return setup_.rank; }
    int size() const noexcept { return size_; }
    bool has_rank(int rank) const noexcept { return rank >= 0 && rank < size(); }
    int rank_to_the_right(std::int64_t distance) const noexcept
    {
        return static_cast<int>((rank() + distance + size()) % size());
    }
    int flavor() const noexcept { return setup_.flavor; }
    bool is_dynamic() const noexcept { return flavor() == MPI_WIN_FLAVOR_DYNAMIC; }
    bool uses_ucx_atomics() const noexcept { return table_.uses_ucx_atomics; }
    // Whether the ranks take its locks with UCX's atomics.
    bool has_network_atomics() const noexcept { return own_.exposed.has_network_atomics; }
    bool has_accelerator() const noexcept { return setup_.has_accelerator; }
    bool has_own_memory() const noexcept
    {
        return flavor() == MPI_WIN_FLAVOR_ALLOCATE || flavor() == MPI_WIN_FLAVOR_SHARED;
    }
    // Whether loads and stores are all that ever goes to a mapped target.
    bool maps_purely() const noexcept { return maps_purely_; }
    // Whether a mapped target's lock is a ShmLock, and its unlock has nothing to wait for.
    bool has_plain_locks() const noexcept { return has_plain_locks_; }
    // Whether we execute a call that breaks MPI's rules but does no harm. Stock components check less than we
    // do, and a refusal must not end a job that has always run. A program that handles errors does get the
    // error.
    bool is_lenient() const noexcept;
    // Whether osc/sm would have served, which takes any access at any time.
    bool is_all_shared_memory() const noexcept;
    std::size_t remote_rank_count() const noexcept { return table_.size() - table_.local_ranks.size(); }
    const WindowEntry &entry(int rank) const noexcept { return table_.entry(rank); }
    // The ranks whose memory the program may be able to load and store, in order.
    std::span<const int> loadable_ranks() const noexcept;

    // One line for verbose output: the protocols that this rank will use to each rank.
    std::string describe_protocols() const;

    ProtoContext &context() noexcept { return context_; }
    Epochs &epochs() noexcept { return epochs_; }
    ExposedPart &exposed() noexcept { return own_.exposed; }
    std::span<LocalPeerWords> local_peer_words() const noexcept
    {
        return own_.exposed.control->local_peer_words(table_.local_ranks.size());
    }
    Hints &hints() noexcept { return hints_; }

    // Messages reach the window between these two.
    void open();
    void close() noexcept;

    Target &contact(int rank)
    {
        assert(worker_.is_locked() && has_rank(rank));
        Target *target = targets_[rank];
        return target != nullptr ? *target : first_contact(rank);
    }

    Target *known_target(int rank) const noexcept { return targets_[rank]; }

    // In the order of first contact.
    std::span<const std::unique_ptr<Target>> contacts() const noexcept { return contacts_; }

    bool try_report(const StalledWait &wait) override;

private:
    Target &first_contact(int rank);
    std::unique_ptr<Target> make_target(int rank);
    const Peer &process_of(int rank) const { return *runtime().find_peer(entry(rank).process); }
    Reachability reachability_of(int rank, const Peer &peer, bool is_mapped, bool has_shm_queue) const;
    void map_control(PeerInfo &info, const Peer &peer);
    void map_memory(PeerInfo &info, const Peer &peer);
    std::unique_ptr<WindowLock> make_lock(Target &target) const;
    void pair_signal_words(Target &target) const noexcept;
    bool depends_on_ucx() const noexcept;

    Epochs epochs_;
    Worker &worker_;
    Setup setup_;
    bool maps_purely_;
    bool has_plain_locks_;
    int size_;
    WindowTable table_;
    OwnPart own_;
    ProtoContext context_;
    ZeroedArray<Target *> targets_; // by rank
    std::vector<std::unique_ptr<Target>> contacts_;

    Hints hints_;
};

// Null if it fails. That costs only speed, since messages can do everything.
SharedBytes try_map(const Peer &peer, const BlockAddress &block);

// Holds the worker lock for the length of an MPI call on a window, and names that call for a stall report.
class Call {
public:
    Call(const Window &window, const char *name) noexcept : guard_{window.worker()}
    {
        window.engine().enter(name);
    }

private:
    std::lock_guard<WorkerLock> guard_;
};

} // namespace nbx::osc
