// SPDX-License-Identifier: BSD-3-Clause
// The checker's state in one process, which its windows and its messages share.
#pragma once

#include "ompi/mca/osc/nbx/check/race/guards.hpp"
#include "ompi/mca/osc/nbx/check/race/journal.hpp"
#include "ompi/mca/osc/nbx/check/race/window_memory.hpp"

#include <atomic>
#include <thread>

namespace nbx::osc::check {

// An operation that is not complete at its origin.
struct Pending {
    nbx_call_t call{};
    Place place = nullptr;
    Key window = 0;
    Rank target = 0;
    std::uint64_t id = 0;      // for the detector, if local completion is all that it needs
    Block fetched{};           // what an atomic operation reads at the target
    std::vector<Key> grants{}; // a lock may be granted late, so its order is acquired again at the completion
    std::optional<SourceGuard> source{};
    std::optional<ResultGuard> result{};
    bool fetches_into_window = false;
    bool shares_result = false; // with another operation, which has been reported
    bool is_checked = false;

    std::size_t footprint() const noexcept;
};

// By window, target and a serial number.
using PendingKey = std::tuple<Key, int, std::uint64_t>;

// The operations that a call completes: those of a window to a range of targets, with a range of numbers.
struct Scope {
    PendingKey first;
    PendingKey last;

    static Scope of(Key window) noexcept { return {{window, 0, 0}, {window, INT32_MAX, UINT64_MAX}}; }
    static Scope of(Key window, int target) noexcept
    {
        return {{window, target, 0}, {window, target, UINT64_MAX}};
    }
};

class Recorder : Immovable {
public:
    Recorder(std::optional<Link> link, Places &places) : journal_{std::move(link)}, places_{places} {}

    // Needs no lock. A thread's own operations always count.
    bool has_pending() const noexcept { return pending_count_.load(std::memory_order_acquire) != 0; }

private:
    friend class Recording;

    std::mutex mutex_;
    std::thread::id thread_ = std::this_thread::get_id();
    bool is_unordered_ = false;
    Journal journal_;
    Places &places_;
    std::uint64_t serial_ = 0;

    WindowMemory memory_;
    std::array<int, 3> own_locks_{}; // how many of each Lock this rank holds on itself
    Lock strongest_own_lock_{};      // since the last scan

    std::map<PendingKey, Pending> pending_;
    std::atomic<std::size_t> pending_count_{0};
    std::multimap<Address, Pending *> results_; // the guarded ones, by their first block
    std::size_t guarded_bytes_ = 0;
    std::size_t fetches_into_windows_ = 0;
    Budget guard_budget_{0.1};
    Budget watch_budget_{0.02};
};

// The use of the recorder for one MPI call. It holds the recorder's lock, except in `unlocked` and `place`.
class Recording : Immovable {
public:
    explicit Recording(Recorder &recorder);

    Journal &journal() noexcept { return state_.journal_; }
    WindowMemory &memory() noexcept { return state_.memory_; }
    std::uint64_t next_serial() noexcept { return ++state_.serial_; }
    Place place();
    template <typename Call>
    auto unlocked(Call call)
    {
        lock_.unlock();
        const auto result = call();
        lock_.lock();
        return result;
    }

    // Must come before a release or a send, which orders the program's earlier stores too.
    void scan();
    void note_own_lock(Lock lock, int change) noexcept;
    void stop_pairing();

    // Sets the guards that are possible, affordable and safe for this call.
    void guard(Pending &operation, const nbx_access_t &access, std::uint64_t fetched_bytes);
    // After the real call. Returns the operation's serial number.
    std::uint64_t add(int target, Pending operation);
    // These two go around the real call that completes operations. Other threads may add more in between.
    void begin_completion(const Scope &scope);
    // Returns whether any of them fetched, which the detector must hear of.
    bool end_completion(const Scope &scope);

private:
    void check_reuse(Pending &operation, const Blocks &buffer);
    std::optional<Misuse> check(Pending &operation);
    void finish(Pending &operation);
    BufferRace describe(const Pending &operation, const Misuse &misuse);

    Recorder &state_;
    std::unique_lock<std::mutex> lock_;
    Place place_ = nullptr;
    std::uint64_t completes_up_to_ = 0;
};

} // namespace nbx::osc::check
