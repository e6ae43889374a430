// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/selection.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/wire/am_endpoint.hpp"

namespace nbx::osc {
namespace {

// What one rank makes of the others.
struct RankView {
    std::optional<Reason> objection;
    bool has_unknown_peer = false;
    const Priority *priority = nullptr;
    std::optional<Reason> unshared{}; // why a rank on this host is no local peer
};

// Combined by maximum.
struct Votes {
    int objects;
    int has_unknown_peer;
    int has_notice;
    int lacks_shared_memory;
    int negated_priority;
};

RankView view_peers(const Comm &comm, Runtime &runtime, bool needs_one_host)
{
    bool across_hosts = false;
    std::optional<Reason> unshared;
    // Starting to the right spreads the probes over the ranks, and ends with ourselves.
    for (int step = 1; step <= comm.size(); ++step) {
        const int rank = (comm.rank() + step) % comm.size();
        const Peer *peer = runtime.find_peer(comm.process(rank));
        if (peer == nullptr) {
            return {std::nullopt, true, {}};
        }
        if (rank == comm.rank()) {
            continue;
        }
        if (peer->why_not_local != nullptr && !unshared) {
            unshared = Runtime::explain_unshared(*peer, rank);
        }
        if (needs_one_host && !peer->is_local()) {
            return {unshared.value_or(
                        Reason{Cause::not_one_host, "making a shared window",
                               text("cannot map the memory of rank ", rank, " on ", peer->host_name)}),
                    false,
                    {}};
        }
        if (auto unreachable = runtime.probe(*peer, rank)) {
            return {std::move(unreachable), false, {}};
        }
        across_hosts = across_hosts || peer->kernel_id != runtime.self().kernel_id;
    }
    return {std::nullopt, false, &runtime.priority(client_id, across_hosts, unshared.has_value()), unshared};
}

std::optional<Reason> exchange_addresses(Comm &comm, Runtime &runtime)
{
    for (const Blob &packed : comm.gather_blobs(runtime.self().pack())) {
        auto address = PeerAddress::unpack(packed);
        if (!address) {
            return Reason{Cause::wire_mismatch, "meeting the other ranks", "a peer address is malformed"};
        }
        runtime.add_peer(std::move(*address));
    }
    return std::nullopt;
}

Votes vote(Comm &comm, const RankView &view, bool has_notice)
{
    return comm.maximum(Votes{view.objection ? 1 : 0, view.has_unknown_peer ? 1 : 0, has_notice ? 1 : 0,
                              view.unshared ? 1 : 0, view.priority != nullptr ? -view.priority->value : 0});
}

nbx_note_t note_for(bool needs_one_host) noexcept
{
    return needs_one_host ? NBX_NOTE_SHARED_PRIORITY : NBX_NOTE_PRIORITY;
}

} // namespace

Selection agree(Comm &comm, Result<std::shared_ptr<Runtime>> &runtime, bool needs_one_host, bool has_notice)
{
    RankView view =
        runtime ? view_peers(comm, **runtime, needs_one_host) : RankView{runtime.reason(), false, {}};
    Votes votes = vote(comm, view, has_notice);
    if (votes.objects == 0 && votes.has_unknown_peer != 0) {
        auto malformed = exchange_addresses(comm, **runtime);
        view = malformed ? RankView{std::move(malformed), false, {}}
                         : view_peers(comm, **runtime, needs_one_host);
        votes = vote(comm, view, has_notice);
    }
    if (votes.objects != 0 || comm.failure()) {
        return {comm.gather_errors(view.objection)};
    }
    if (!nbx_comm_remember(comm.get(), note_for(needs_one_host), -votes.negated_priority)) {
        throw std::bad_alloc{}; // at the next window we would vote alone
    }
    return {std::nullopt, -votes.negated_priority, view.priority, votes.has_notice != 0,
            votes.lacks_shared_memory != 0 ? comm.gather_errors(view.unshared) : std::nullopt};
}

std::optional<int> earlier_priority(const Comm &comm, bool needs_one_host) noexcept
{
    int priority = 0;
    return nbx_comm_recall(comm.get(), note_for(needs_one_host), &priority) ? std::optional{priority}
                                                                            : std::nullopt;
}

std::string describe(const Selection &selection)
{
    const bool is_ours = selection.priority == selection.own->value;
    return text("priority ", selection.priority, ": ",
                is_ours ? "" : "another rank's is lower than ours, where ", selection.own->basis);
}

} // namespace nbx::osc
