// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/start/agreement.hpp"

#include "ompi/mca/osc/nbx/status.hpp"

namespace nbx::osc {
namespace {

// What one rank makes of the others.
struct Opinion {
    std::optional<Reason> objection;
    bool sees_stranger = false;
    Priority priority;
};

// Combined by maximum.
struct Ballot {
    int objects;
    int sees_stranger;
    int negated_priority;
};

Opinion form_opinion(const Comm &comm, Runtime &runtime, bool needs_one_host)
{
    bool across_hosts = false;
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
        if (needs_one_host && !peer->is_neighbour()) {
            return {Reason{Cause::not_one_host, "making a shared window",
                           text("cannot map the memory of rank ", rank, " on ", peer->host_name)},
                    false,
                    {}};
        }
        if (auto unreachable = runtime.probe(*peer)) {
            return {std::move(unreachable), false, {}};
        }
        across_hosts = across_hosts || peer->kernel_id != runtime.self().kernel_id;
    }
    return {std::nullopt, false, runtime.priority(across_hosts)};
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

Ballot vote(Comm &comm, Opinion &opinion, int own_priority)
{
    if (own_priority >= 0) {
        opinion.priority = {own_priority, "set by osc_nbx_priority"};
    }
    return comm.maximum(
        Ballot{opinion.objection ? 1 : 0, opinion.sees_stranger ? 1 : 0, -opinion.priority.value});
}

} // namespace

Verdict agree(Comm &comm, Result<std::shared_ptr<Runtime>> &runtime, bool needs_one_host, int own_priority)
{
    Opinion opinion =
        runtime ? form_opinion(comm, **runtime, needs_one_host) : Opinion{runtime.reason(), false, {}};
    Ballot ballot = vote(comm, opinion, own_priority);
    if (ballot.objects == 0 && ballot.sees_stranger != 0) {
        auto malformed = introduce(comm, **runtime);
        opinion = malformed ? Opinion{std::move(malformed), false, {}}
                            : form_opinion(comm, **runtime, needs_one_host);
        ballot = vote(comm, opinion, own_priority);
    }
    if (ballot.objects != 0 || comm.failure()) {
        return comm.gather_complaints(opinion.objection).value_or(Complaint{{}, {comm.rank()}});
    }
    if (-ballot.negated_priority != opinion.priority.value) {
        return Priority{-ballot.negated_priority,
                        "another rank's is lower than ours, where " + opinion.priority.basis};
    }
    return opinion.priority;
}

} // namespace nbx::osc
