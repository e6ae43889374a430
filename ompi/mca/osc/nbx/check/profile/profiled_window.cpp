// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/profile/profiled_window.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"

namespace nbx::osc::check {
namespace {

bool ends_epoch(nbx_call_t call) noexcept
{
    return call == NBX_CALL_FENCE || call == NBX_CALL_COMPLETE || call == NBX_CALL_UNLOCK ||
           call == NBX_CALL_UNLOCK_ALL;
}

} // namespace

ProfiledWindow::ProfiledWindow(const Window &window, Place made_at)
    : window_{window}, made_at_{made_at}, has_threads_{nbx_thread_multiple()},
      may_skip_timing_{!has_threads_ && window.has_own_memory() && window.remote_rank_count() == 0},
      own_rank_{nbx_rank_in_job(nbx_own_name())}
{
    figures_.tallies.windows = window.rank() == 0 ? 1 : 0;
}

void ProfiledWindow::note_name()
{
    label_.name = nbx_window_name(window_.handle());
    label_.made_at = label_.name.empty() ? *made_at_ : "";
}

void ProfiledWindow::count_access(const nbx_access_call_t &call, std::optional<Route> route,
                                  std::uint64_t nanoseconds)
{
    const nbx_access_t &access = call.access;
    const std::uint64_t bytes = bytes_in(fetches(access.opcode) ? access.target : access.source);
    const auto guard = lock();
    CallFigures &figures = figures_.tallies.calls[call.call];
    ++figures.count;
    figures.bytes += bytes;
    figures.nanoseconds += nanoseconds;
    ++figures.sizes[std::ranges::upper_bound(size_limits, bytes) - size_limits.begin()];
    if (!route) {
        return;
    }
    ++figures.routes[*route];
    figures_.tallies.private_operations +=
        route == by_message && !window_.has_own_memory() && window_.remote_rank_count() == 0 ? 1 : 0;

    Batch &batch = batches_[access.rank];
    const nbx_process_name_t target = window_.entry(access.rank).process;
    if (batch.traffic == nullptr && nbx_is_in_own_job(target)) {
        batch.traffic = &figures_.traffic[{own_rank_, nbx_rank_in_job(target)}];
    }
    if (batch.traffic != nullptr) {
        *batch.traffic += {1, bytes};
    }
    batch.bytes += bytes;
    batch.nanoseconds += nanoseconds;
    ++batch.operations;
    ++batch.unflushed;
    if (route != by_memory && call.request != nullptr && fetches(access.opcode)) {
        ++figures.round_trips; // we do not see the wait for its request
    } else if (route != by_memory) {
        (fetches(access.opcode) ? batch.awaits_data : batch.awaits_landing) = true;
    }
    has_new_operations_.store(true, std::memory_order_relaxed);
    has_unflushed_.store(true, std::memory_order_relaxed);
}

void ProfiledWindow::count_sync(const nbx_sync_call_t &call, std::uint64_t nanoseconds)
{
    const auto guard = lock();
    CallFigures &figures = figures_.tallies.calls[call.call];
    ++figures.count;
    figures.nanoseconds += nanoseconds;
    if (call.call == NBX_CALL_FENCE) {
        figures_.fence_nanoseconds[own_rank_] += nanoseconds;
    }
    if (call.call == NBX_CALL_LOCK || call.call == NBX_CALL_UNLOCK) {
        batches_[call.rank].nanoseconds += nanoseconds;
    } else if (call.call != NBX_CALL_POST && call.call != NBX_CALL_WAIT && call.call != NBX_CALL_TEST) {
        shared_nanoseconds_ += nanoseconds;
    }
    if (is_flush(call.call) || ends_epoch(call.call)) {
        count_completion(call);
    }
}

void ProfiledWindow::count_completion(const nbx_sync_call_t &call)
{
    const bool is_local = call.call == NBX_CALL_FLUSH_LOCAL || call.call == NBX_CALL_FLUSH_LOCAL_ALL;
    const bool is_for_one =
        call.call == NBX_CALL_FLUSH || call.call == NBX_CALL_FLUSH_LOCAL || call.call == NBX_CALL_UNLOCK;
    const auto [first, last] =
        is_for_one ? batches_.equal_range(call.rank) : std::pair{batches_.begin(), batches_.end()};
    Batch sum;
    bool waits = false;
    for (auto entry = first; entry != last; ++entry) {
        Batch &batch = entry->second;
        waits = std::exchange(batch.awaits_data, false) || waits;
        waits = (!is_local && std::exchange(batch.awaits_landing, false)) || waits;
        sum.unflushed += std::exchange(batch.unflushed, 0);
        sum.bytes += batch.bytes;
        sum.operations += batch.operations;
        sum.nanoseconds += batch.nanoseconds;
    }
    waits = waits && !(call.call == NBX_CALL_UNLOCK && window_.engine().deferred_unlock().is_pending());
    Tallies &tallies = figures_.tallies;
    tallies.calls[call.call].round_trips += waits ? 1 : 0;
    const bool has_completed_all = !is_for_one || batches_.size() == (first != last ? 1U : 0U);
    if (has_completed_all) {
        has_new_operations_.store(false, std::memory_order_relaxed);
        has_unflushed_.store(is_local, std::memory_order_relaxed);
    }
    if (is_flush(call.call)) {
        tallies.busy_flushes += sum.unflushed != 0 ? 1 : 0;
        tallies.lone_flushes += sum.unflushed == 1 && waits ? 1 : 0;
    } else {
        sum.nanoseconds += std::exchange(shared_nanoseconds_, 0);
        end_epoch(sum);
        batches_.erase(first, last);
    }
}

void ProfiledWindow::end_epoch(const Batch &epoch) noexcept
{
    Tallies &tallies = figures_.tallies;
    tallies.epochs += epoch.operations != 0 ? 1 : 0;
    if (epoch.operations != 0 && epoch.bytes < size_limits.front()) {
        ++tallies.tiny_epochs;
        tallies.tiny_epoch_nanoseconds += epoch.nanoseconds;
    }
}

} // namespace nbx::osc::check
