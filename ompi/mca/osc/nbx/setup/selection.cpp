// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/selection.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/setup/host_gather.hpp"
#include "ompi/mca/osc/nbx/wire/am_endpoint.hpp"
#include "opal/mca/common/nbx/report/summary.h"
#include <climits>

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
    int wants_host_tables;
    int needs_ucx = 1;
    int lacks_ucx = 0;
};

RankView view_peers(const Comm &comm, Runtime &runtime, bool needs_one_host)
{
    bool across_hosts = false;
    std::optional<Reason> unshared;
    // Starting to the right spreads the probes over the ranks, and ends with ourselves.
    for (int step = 1; step <= comm.size(); ++step) {
        const int rank = (comm.rank() + step) % comm.size();
        const nbx_process_name_t process = comm.process(rank);
        if (!needs_one_host && runtime.peers().is_listed_as_reachable(process)) {
            across_hosts = true;
            continue;
        }
        const auto peer = runtime.peers().glance(process);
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

RankView malformed_address()
{
    return {
        Reason{Cause::wire_mismatch, "meeting the other ranks", "a peer address is malformed"}, false, {}};
}

RankView meet_privately(Comm &comm, Runtime &runtime, bool needs_one_host)
{
    for (const Blob &packed : comm.gather_blobs(runtime.self().pack())) {
        auto address = PeerAddress::unpack(packed);
        if (!address) {
            return malformed_address();
        }
        runtime.add_peer(std::move(*address));
    }
    return view_peers(comm, runtime, needs_one_host);
}

// We have no addresses yet, so this rests on what the launcher has told Open MPI.
int first_rank_on_host(const Comm &comm)
{
    std::vector<nbx_process_name_t> on_host(nbx_local_processes(nullptr, 0));
    nbx_local_processes(on_host.data(), on_host.size());
    std::sort(on_host.begin(), on_host.end());
    int rank = 0;
    while (rank < comm.rank() && !std::binary_search(on_host.begin(), on_host.end(), comm.process(rank))) {
        ++rank;
    }
    return rank;
}

RankView meet_once_a_host(Comm &comm, Runtime &runtime, bool needs_one_host)
{
    HostTable rows = gather_once_a_host(comm, first_rank_on_host(comm), AddressBook::make_row(runtime.self()),
                                        AddressBook::index_by_name);
    // After a failed collective, the keeper may still be writing the rows.
    const auto book = comm.failure() ? std::nullopt
                                     : runtime.peers().add_book(AddressBook{std::move(rows)}, runtime.self());
    if (!book) {
        return malformed_address();
    }
    RankView view = view_peers(comm, runtime, needs_one_host);
    if (view.priority != nullptr) {
        runtime.peers().note_reachable(*book);
    }
    return view;
}

Votes vote(Comm &comm, const RankView &view, const SelectionRequest &request)
{
    return comm.maximum(Votes{view.objection ? 1 : 0, view.has_unknown_peer ? 1 : 0,
                              request.has_notice ? 1 : 0, view.unshared ? 1 : 0,
                              view.priority != nullptr ? -view.priority->value : 0,
                              request.wants_host_tables ? 1 : 0});
}

nbx_note_t note_for(bool needs_one_host) noexcept
{
    return needs_one_host ? NBX_NOTE_SHARED_PRIORITY : NBX_NOTE_PRIORITY;
}

void remember(const Comm &comm, nbx_note_t note, int value)
{
    if (!nbx_comm_remember(comm.get(), note, value)) {
        throw std::bad_alloc{}; // without the note we would call other collectives than the other ranks
    }
}

// Checks that our peers are local by trying only the next one.
Votes vote_without_ucx(Comm &comm, Runtime *runtime, int priority, const SelectionRequest &request)
{
    Votes votes{0,
                0,
                request.has_notice ? 1 : 0,
                0,
                -priority,
                request.wants_host_tables ? 1 : 0,
                runtime == nullptr ? 1 : 0,
                1};
    if (runtime != nullptr) {
        for (int rank = 0; rank < comm.size() && votes.has_unknown_peer == 0; ++rank) {
            votes.has_unknown_peer = runtime->find_peer(comm.process(rank)) == nullptr ? 1 : 0;
        }
        const Peer *next = runtime->find_peer(comm.process((comm.rank() + 1) % comm.size()));
        votes.objects = next != nullptr && runtime->shares_host_with(*next) ? 0 : 1;
    }
    return comm.maximum(votes);
}

// A malformed address leaves its process unknown.
void meet_on_host(Comm &comm, Runtime &runtime)
{
    for (const Blob &packed : comm.gather_blobs(runtime.self().pack())) {
        if (auto address = PeerAddress::unpack(packed)) {
            runtime.peers().add_as_local(std::move(*address));
        }
    }
}

} // namespace

Selection agree(Comm &comm, Started &runtime, const SelectionRequest &request)
{
    const bool needs_one_host = request.needs_one_host;
    RankView view =
        runtime ? view_peers(comm, **runtime, needs_one_host) : RankView{runtime.reason(), false, {}};
    Votes votes = vote(comm, view, request);
    if (votes.lacks_ucx != 0) {
        votes = vote(comm, view, request); // those ranks have now started it too
    }
    if (votes.wants_host_tables != 0) {
        remember(comm, NBX_NOTE_HOST_TABLES, 1);
    }
    if (votes.objects == 0 && votes.has_unknown_peer != 0) {
        view = (votes.wants_host_tables != 0 ? meet_once_a_host : meet_privately)(comm, **runtime,
                                                                                  needs_one_host);
        votes = vote(comm, view, request);
    }
    if (votes.objects != 0 || comm.failure()) {
        return {comm.gather_errors(view.objection)};
    }
    (*runtime)->peers().evict_books();
    if (comm.is_shm_only()) {
        remember(comm, NBX_NOTE_SHM_ONLY,
                 0); // for another flavour, a rank has become unable to do without UCX
    }
    remember(comm, note_for(needs_one_host), -votes.negated_priority);
    return {std::nullopt, -votes.negated_priority, view.priority, votes.has_notice != 0,
            votes.lacks_shared_memory != 0 ? comm.gather_errors(view.unshared) : std::nullopt};
}

std::optional<Selection> agree_without_ucx(Comm &comm, Started &shm_only, Started *with_ucx, int set_priority,
                                           const SelectionRequest &request)
{
    Runtime *runtime = shm_only && (with_ucx == nullptr || *with_ucx) ? shm_only->get() : nullptr;
    int priority = set_priority >= 0 ? set_priority : INT_MAX;
    if (with_ucx != nullptr && *with_ucx) {
        priority = (**with_ucx)->priority(client_id, false).value;
    }
    Votes votes = vote_without_ucx(comm, runtime, priority, request);
    if (runtime != nullptr && votes.needs_ucx == 0 && votes.has_unknown_peer != 0) {
        meet_on_host(comm, *runtime);
        votes = vote_without_ucx(comm, runtime, priority, request);
    }
    if (votes.needs_ucx != 0 || votes.objects != 0 || votes.has_unknown_peer != 0 || comm.failure()) {
        return std::nullopt;
    }
    if (votes.wants_host_tables != 0) {
        remember(comm, NBX_NOTE_HOST_TABLES, 1);
    }
    remember(comm, NBX_NOTE_SHM_ONLY, 1);
    remember(comm, note_for(request.needs_one_host), -votes.negated_priority);
    note_transport("shared memory");
    return Selection{std::nullopt, -votes.negated_priority, nullptr, votes.has_notice != 0};
}

std::optional<int> earlier_priority(const Comm &comm, bool needs_one_host) noexcept
{
    int priority = 0;
    return nbx_comm_recall(comm.get(), note_for(needs_one_host), &priority) ? std::optional{priority}
                                                                            : std::nullopt;
}

std::string describe(const Selection &selection)
{
    if (selection.own == nullptr) {
        return text("priority ", selection.priority,
                    ": all ranks are on this host, so only rank 0 has asked UCX");
    }
    const bool is_ours = selection.priority == selection.own->value;
    return text("priority ", selection.priority, ": ",
                is_ours ? "" : "another rank's is lower than ours, where ", selection.own->basis);
}

} // namespace nbx::osc
