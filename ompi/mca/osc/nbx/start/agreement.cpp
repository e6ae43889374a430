// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/start/agreement.hpp"

#include "ompi/mca/osc/nbx/glue/start_up.h"
#include "ompi/mca/osc/nbx/status.hpp"

namespace nbx::osc {
namespace {

// What one rank makes of the others.
struct Opinion {
    std::optional<Reason> objection;
    bool sees_stranger = false;
    const Priority *priority = nullptr;
    std::optional<Reason> unshared{}; // why a rank on this host is no neighbour
};

// Combined by maximum.
struct Ballot {
    int objects;
    int sees_stranger;
    int has_notice;
    int lacks_shared_memory;
    int negated_priority;
};

Opinion form_opinion(const Comm &comm, Runtime &runtime, bool needs_one_host)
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
        if (peer->why_no_neighbour != nullptr && !unshared) {
            unshared = Runtime::explain_unshared(*peer, rank);
        }
        if (needs_one_host && !peer->is_neighbour()) {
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
    return {std::nullopt, false, &runtime.priority(Service::one_sided, across_hosts, unshared.has_value()),
            unshared};
}

std::optional<Reason> introduce(Comm &comm, Runtime &runtime)
{
    for (const Blob &packed : comm.gather_blobs(runtime.self().pack())) {
        auto introduction = Introduction::unpack(packed);
        if (!introduction) {
            return Reason{Cause::wire_mismatch, "meeting the other ranks", "an introduction is malformed"};
        }
        runtime.add_peer(std::move(*introduction));
    }
    return std::nullopt;
}

Ballot vote(Comm &comm, const Opinion &opinion, bool has_notice)
{
    return comm.maximum(Ballot{opinion.objection ? 1 : 0, opinion.sees_stranger ? 1 : 0, has_notice ? 1 : 0,
                               opinion.unshared ? 1 : 0,
                               opinion.priority != nullptr ? -opinion.priority->value : 0});
}

const char *note_for(bool needs_one_host) noexcept
{
    return needs_one_host ? "osc_nbx_agreed_on_one_host" : "osc_nbx_agreed";
}

} // namespace

Verdict agree(Comm &comm, Result<std::shared_ptr<Runtime>> &runtime, bool needs_one_host, bool has_notice)
{
    Opinion opinion =
        runtime ? form_opinion(comm, **runtime, needs_one_host) : Opinion{runtime.reason(), false, {}};
    Ballot ballot = vote(comm, opinion, has_notice);
    if (ballot.objects == 0 && ballot.sees_stranger != 0) {
        auto malformed = introduce(comm, **runtime);
        opinion = malformed ? Opinion{std::move(malformed), false, {}}
                            : form_opinion(comm, **runtime, needs_one_host);
        ballot = vote(comm, opinion, has_notice);
    }
    if (ballot.objects != 0 || comm.failure()) {
        return {comm.gather_complaints(opinion.objection)};
    }
    if (!nbx_comm_remember(comm.get(), note_for(needs_one_host), -ballot.negated_priority)) {
        throw std::bad_alloc{}; // at the next window we would vote alone
    }
    return {std::nullopt, -ballot.negated_priority, opinion.priority, ballot.has_notice != 0,
            ballot.lacks_shared_memory != 0 ? comm.gather_complaints(opinion.unshared) : std::nullopt};
}

std::optional<int> earlier_priority(const Comm &comm, bool needs_one_host) noexcept
{
    int priority = 0;
    return nbx_comm_recall(comm.get(), note_for(needs_one_host), &priority) ? std::optional{priority}
                                                                            : std::nullopt;
}

std::string describe(const Verdict &verdict)
{
    const bool is_ours = verdict.priority == verdict.own->value;
    return text("priority ", verdict.priority, ": ",
                is_ours ? "" : "another rank's is lower than ours, where ", verdict.own->basis);
}

} // namespace nbx::osc
