// SPDX-License-Identifier: BSD-3-Clause
// An engine whose worker has failed. Something that it owed another rank may be lost, so the failure must
// reach everyone who could wait for that: this process's calls and requests, and all ranks of its windows.
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/sync/barrier.hpp"

namespace nbx::osc {
namespace {

// Each rank that hears of it announces it in turn, and the barrier's partners lead to every rank.
void announce_failure(Window &window)
{
    for (const int rank : barrier_partners(window)) {
        window.contact(rank);
    }
    for (const auto &target : window.contacts()) {
        if (target != nullptr && target->rank != window.rank()) {
            target->link.signal(wire::Kind::failed);
        }
    }
}

} // namespace

Status Engine::deliver_failure()
{
    aftermath_.is_delivered = true;
    spread_failure();
    return Status{*worker_.failure()}; // NOLINT(bugprone-unchecked-optional-access): the caller has looked
}

void Engine::spread_failure()
{
    for (Target *target : watched_) {
        target->outbox.fail();
    }
    if (aftermath_.failures_before_announcing) {
        return;
    }
    aftermath_.failures_before_announcing = worker_.failure_count();
    for (Window *window : open_windows()) {
        announce_failure(*window);
    }
}

// For a program's thread outside our calls. If neither the program nor the other ranks can learn of the
// failure, only ending the job keeps them from waiting for ever. But in MPI_Finalize a peer may simply have
// left.
void Engine::tell_of_undelivered_failure() noexcept
{
    const std::optional<Reason> &failure = worker_.failure();
    if (!failure || aftermath_.is_delivered || nbx_is_finalizing()) {
        return;
    }
    aftermath_.is_delivered = finished_.has_error();
    const bool is_cut_off =
        !aftermath_.is_delivered &&
        worker_.failure_count() > aftermath_.failures_before_announcing.value_or(UINT64_MAX);
    const bool is_news = failure->cause != Cause::peer_failed || aftermath_.is_delivered || is_cut_off;
    if (is_news && !std::exchange(aftermath_.is_printed, true)) {
        guarded(static_cast<int>(nbx_own_name()), "making progress", [&] { return Status{*failure}; });
    }
    if (is_cut_off) {
        nbx_end_job();
    }
}

} // namespace nbx::osc
