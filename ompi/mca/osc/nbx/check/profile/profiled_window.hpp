// SPDX-License-Identifier: BSD-3-Clause
// Counts and times one rank's calls on a window.
#pragma once

#include "ompi/mca/osc/nbx/check/places.hpp"
#include "ompi/mca/osc/nbx/check/profile/figures.hpp"

#include <atomic>
#include <chrono>

namespace nbx::osc {
class Window;
}

namespace nbx::osc::check {

class ProfiledWindow : Immovable {
public:
    using RouteCounts = std::array<std::uint64_t, route_names.size()>;

    ProfiledWindow(const Window &window, Place made_at);

    template <typename Perform>
    int access(const nbx_access_call_t &call, Perform perform)
    {
        const RouteCounts before = route_counts();
        const bool is_short = is_short_copy(call.access);
        const bool is_timed = !is_short || short_copies_++ % 8 == 0 || short_copy_nanoseconds_ > 1000;
        const auto start = is_timed ? Timer::now() : Timer::time_point{};
        const int error = perform();
        const std::uint64_t nanoseconds = is_timed ? since(start) : short_copy_nanoseconds_;
        if (is_short) {
            short_copy_nanoseconds_ = nanoseconds;
        }
        if (error == 0) {
            count_access(call, before, nanoseconds);
        }
        return error;
    }

    // Reading the clock would cost more than a flush with nothing to complete, and NWChem makes millions.
    template <typename Perform>
    int synchronise(const nbx_sync_call_t &call, Perform perform)
    {
        if (call.call == NBX_CALL_SYNC || (is_flush(call.call) && is_idle(call.call))) {
            const auto guard = lock();
            ++figures_.tallies.calls[call.call].count;
        } else {
            const auto start = Timer::now();
            const int error = perform();
            count_sync(call, since(start));
            return error;
        }
        return perform();
    }

    // The caller may count such flushes itself, until the next other call.
    bool is_only_counted(nbx_call_t flush) const noexcept { return !has_threads_ && is_idle(flush); }
    void add_count(nbx_call_t call, std::uint64_t count) noexcept
    {
        figures_.tallies.calls[call].count += count;
    }

    // Needs the window, so it comes before MPI_Win_free.
    void note_name();
    void add_to(Profile &profile) const { profile.add(label_, figures_); }

private:
    using Timer = std::chrono::steady_clock;

    // The operations to one target since their epoch began.
    struct Batch {
        std::uint64_t bytes = 0;
        std::uint64_t operations = 0;
        std::uint64_t nanoseconds = 0; // in them, and in its lock and unlock
        std::uint64_t unflushed = 0;
        bool awaits_data = false;    // from another process, which even a local flush waits for
        bool awaits_landing = false; // of a write there
    };

    static std::uint64_t since(Timer::time_point start) noexcept
    {
        return std::chrono::nanoseconds{Timer::now() - start}.count();
    }
    std::unique_lock<std::mutex> lock()
    {
        return has_threads_ ? std::unique_lock{mutex_} : std::unique_lock<std::mutex>{};
    }
    bool is_idle(nbx_call_t flush) const noexcept
    {
        const bool is_local = flush == NBX_CALL_FLUSH_LOCAL || flush == NBX_CALL_FLUSH_LOCAL_ALL;
        return !(is_local ? has_new_operations_ : has_unflushed_).load(std::memory_order_relaxed);
    }
    // Such a call takes no longer than reading the clock, so one in eight stands for the others.
    bool is_short_copy(const nbx_access_t &access) const noexcept;
    RouteCounts route_counts() const noexcept;
    void count_access(const nbx_access_call_t &call, const RouteCounts &before, std::uint64_t nanoseconds);
    void count_sync(const nbx_sync_call_t &call, std::uint64_t nanoseconds);
    void count_completion(const nbx_sync_call_t &call);
    void end_epoch(const Batch &epoch) noexcept;

    const Window &window_;
    WindowLabel label_;
    Place made_at_;
    bool has_threads_;
    std::uint64_t short_copies_ = 0;
    std::uint64_t short_copy_nanoseconds_ = 0;
    std::atomic<bool> has_new_operations_{false}; // since the last call that completed all locally
    std::atomic<bool> has_unflushed_{false};
    std::mutex mutex_;
    WindowFigures figures_;
    std::map<int, Batch> batches_;         // by target
    std::uint64_t shared_nanoseconds_ = 0; // in the present epoch's calls that belong to no batch
};

} // namespace nbx::osc::check
