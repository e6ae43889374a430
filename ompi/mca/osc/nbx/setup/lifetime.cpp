// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/lifetime.hpp"

#include "ompi/mca/osc/nbx/sync/access_epoch.hpp"
#include "ompi/mca/osc/nbx/sync/barrier.hpp"
#include "ompi/mca/osc/nbx/sync/deferred_unlock.hpp"
#include "ompi/mca/osc/nbx/sync/passive_target.hpp"

namespace nbx::osc {
namespace {

Status check_no_open_epoch(Window &window)
{
    if (window.epochs().has_open_access()) {
        return access_is_open(window.epochs());
    }
    if (window.epochs().exposed_to) {
        return failure(MPI_ERR_RMA_SYNC, "the epoch of MPI_Win_post is still open; call MPI_Win_wait first");
    }
    return {};
}

// An unlock by network atomics is not waited for, but must land before the target frees its control block.
Status flush_unlocks(Window &window)
{
    std::vector<std::pair<OriginState *, RmaEndpoint::Mark>> flushes;
    for (const auto &target : window.contacts()) {
        flushes.emplace_back(&target->outgoing, target->outgoing.network->words.start_flush());
    }
    for (const auto &flush : flushes) {
        if (Status status =
                flush.first->wait([&] { return flush.first->network->words.has_reached(flush.second); });
            !status.ok()) {
            return status;
        }
    }
    return {};
}

// A process of another job may have left already.
Status finish_transfers_to(OriginState &outgoing)
{
    if (outgoing.rma.is_idle() || !nbx_is_in_own_job(outgoing.peer.am.channel().peer().name)) {
        return {};
    }
    const RmaEndpoint::Mark mark = outgoing.rma.start_flush();
    return outgoing.wait([&] { return outgoing.rma.has_reached(mark); });
}

} // namespace

Status shut_down(Window &window)
{
    const Call inside{window, "MPI_Win_free"};
    if (Status open = check_no_open_epoch(window); !open.ok() && !window.is_lenient()) {
        return open;
    }
    Status released = complete_deferred(window.engine());
    released = first_failure(std::move(released), wait_for_completers(window));
    released = first_failure(std::move(released), release_all_locks(window));
    if (released.ok() && window.has_network_atomics()) {
        released = flush_unlocks(window);
    }
    if (Status met = barrier(window); !met.ok()) {
        return met;
    }
    if (released.ok()) {
        window.close();
    }
    return released;
}

Status finish_transfers(Engine &engine)
{
    const std::lock_guard locked{engine.worker()};
    engine.enter("MPI_Finalize");
    for (Window *window : engine.open_windows()) {
        // NOLINTNEXTLINE(modernize-loop-convert): a message can add a contact while we wait
        for (std::size_t index = 0; index < window->contacts().size(); ++index) {
            if (Status status = finish_transfers_to(window->contacts()[index]->outgoing); !status.ok()) {
                return status;
            }
        }
    }
    return {};
}

void abandon(std::unique_ptr<Window> window)
{
    const std::lock_guard locked{window->worker()};
    window->close();
    Runtime &runtime = window->runtime();
    runtime.keep_to_the_end(std::move(window));
}

Status query_memory(Window &window, int rank, LoadableMemory &memory)
{
    if (window.is_dynamic()) {
        return failure(MPI_ERR_RMA_FLAVOR, "a dynamic window has no memory of its own");
    }
    if (rank == MPI_PROC_NULL) {
        const auto ranks = window.loadable_ranks();
        const auto first =
            std::find_if(ranks.begin(), ranks.end(), [&](int one) { return window.entry(one).size != 0; });
        rank = first != ranks.end() ? *first : ranks.front();
    }
    const std::lock_guard locked{window.worker()};
    const Target &target = window.contact(rank);
    const std::size_t size = target.info.is_loadable ? window.entry(rank).size : 0;
    // An empty part has an address only where the parts follow each other.
    const bool is_contiguous =
        window.flavor() == MPI_WIN_FLAVOR_SHARED && !window.hints().is_set(Hint::noncontiguous);
    memory = {size, window.entry(rank).disp_unit,
              size != 0 || is_contiguous ? pointer_to(target.info.mapped_base) : nullptr};
    return {};
}

} // namespace nbx::osc
