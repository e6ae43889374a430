// SPDX-License-Identifier: BSD-3-Clause
// Counts and times one rank's calls on a window.
#pragma once

#include "ompi/mca/osc/nbx/check/places.hpp"
#include "ompi/mca/osc/nbx/check/profile/figures.hpp"
#include "ompi/mca/osc/nbx/datatype/layout.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

#include <atomic>
#include <chrono>

namespace nbx::osc::check {

// Times calls of one kind. Where they take no longer than reading the clock, one in seventeen stands for the
// others. With a prime, a program's loop seldom has the same call timed in every round.
class Stopwatch {
public:
    struct Timed {
        int error;
        std::uint64_t nanoseconds;
    };

    template <typename Perform>
    Timed time(Perform perform, bool should_be_short)
    {
        if (should_be_short && short_calls_++ % 17 != 0 && short_nanoseconds_ <= 1000) {
            return {perform(), short_nanoseconds_};
        }
        const auto start = std::chrono::steady_clock::now();
        const int error = perform();
        const std::uint64_t nanoseconds =
            std::chrono::nanoseconds{std::chrono::steady_clock::now() - start}.count();
        if (should_be_short) {
            short_nanoseconds_ = nanoseconds;
        }
        return {error, nanoseconds};
    }

private:
    std::uint64_t short_calls_ = 0;
    std::uint64_t short_nanoseconds_ = 0;
};

class ProfiledWindow : Immovable {
public:
    ProfiledWindow(const Window &window, Place made_at);

    template <typename Perform>
    int access(const nbx_access_call_t &call, Perform perform)
    {
        const RouteCounts before = route_counts();
        const auto [error, nanoseconds] = accesses_.time(perform, is_short_copy(call.access));
        if (error == 0) {
            count_access(call, route_since(before), nanoseconds);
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
            const auto [error, nanoseconds] =
                synchronisations_.time(perform, is_flush(call.call) && is_all_mapped());
            count_sync(call, nanoseconds);
            return error;
        }
        return perform();
    }

    // The caller may count such flushes itself, until the next other call.
    bool is_idle(nbx_call_t flush) const noexcept
    {
        const bool is_local = flush == NBX_CALL_FLUSH_LOCAL || flush == NBX_CALL_FLUSH_LOCAL_ALL;
        return !(is_local ? has_new_operations_ : has_unflushed_).load(std::memory_order_relaxed);
    }
    void add_count(nbx_call_t call, std::uint64_t count) noexcept
    {
        figures_.tallies.calls[call].count += count;
    }

    // Needs the window, so it comes before MPI_Win_free.
    void note_name();
    void add_to(Profile &profile) const { profile.add(label_, figures_); }

private:
    using RouteCounts = std::array<std::uint64_t, route_names.size()>;

    // The operations to one target since their epoch began.
    struct Batch {
        std::uint64_t bytes = 0;
        std::uint64_t operations = 0;
        std::uint64_t nanoseconds = 0; // in them, and in its lock and unlock
        std::uint64_t unflushed = 0;
        Traffic *traffic = nullptr;  // in figures_
        bool awaits_data = false;    // from another process, which even a local flush waits for
        bool awaits_landing = false; // of a write there
    };

    std::unique_lock<std::mutex> lock()
    {
        return has_threads_ ? std::unique_lock{mutex_} : std::unique_lock<std::mutex>{};
    }
    // A stopwatch that skips calls is not for several threads.
    bool is_all_mapped() const noexcept { return may_skip_timing_ && window_.maps_purely(); }
    bool is_short_copy(const nbx_access_t &access) const noexcept
    {
        return is_all_mapped() && bytes_in(access.target) < 4096;
    }
    RouteCounts route_counts() const noexcept
    {
        const auto at = [&](Counter counter) {
            return window_.counters().at(static_cast<std::size_t>(counter));
        };
        return {at(Counter::mapped_ops), at(Counter::message_ops),
                at(Counter::rma_puts) + at(Counter::rma_gets) + at(Counter::rma_atomics)};
    }
    // The counters show which protocol a call took, if it moved anything. With threads, another's call may be
    // taken for it.
    std::optional<Route> route_since(const RouteCounts &before) const noexcept
    {
        const RouteCounts now = route_counts();
        for (const Route route : {by_memory, by_message, by_rma}) {
            if (now[route] != before[route]) {
                return route;
            }
        }
        return std::nullopt;
    }
    void count_access(const nbx_access_call_t &call, std::optional<Route> route, std::uint64_t nanoseconds);
    void count_sync(const nbx_sync_call_t &call, std::uint64_t nanoseconds);
    void count_completion(const nbx_sync_call_t &call);
    void end_epoch(const Batch &epoch) noexcept;

    const Window &window_;
    WindowLabel label_;
    Place made_at_;
    bool has_threads_;
    bool may_skip_timing_;
    Rank own_rank_;
    Stopwatch accesses_;
    Stopwatch synchronisations_;
    std::atomic<bool> has_new_operations_{false}; // since the last call that completed all locally
    std::atomic<bool> has_unflushed_{false};
    std::mutex mutex_;
    WindowFigures figures_;
    std::map<int, Batch> batches_;         // by target
    std::uint64_t shared_nanoseconds_ = 0; // in the present epoch's calls that belong to no batch
};

} // namespace nbx::osc::check
