// SPDX-License-Identifier: BSD-3-Clause
// The rmw protocol: an accumulate that needs nothing of the target's CPU. It takes three round trips: a
// ticket for the accumulate lock, a get, and a put of the reduced data. AccumulateLock explains the lock.
#include "ompi/mca/osc/nbx/proto/flush.hpp"
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

#include <cstring>

namespace nbx::osc {

namespace {

constexpr std::uint64_t max_bytes_ahead = std::uint64_t{64} << 10;

constexpr Address lock_offset = offsetof(ControlBlock, accumulate_lock);
constexpr Address cpu_state = lock_offset + offsetof(AccumulateLock, cpu_state);
constexpr Address tickets = lock_offset + offsetof(AccumulateLock, tickets);
constexpr Address releases = lock_offset + offsetof(AccumulateLock, releases);

Status await_fetches(OriginState &outgoing)
{
    RemoteWords &words = outgoing.network->words;
    const RmaEndpoint::Mark of_words = words.mark();
    const RmaEndpoint::Mark of_data = outgoing.rma.mark_local();
    return outgoing.wait([&] { return words.has_reached(of_words) && outgoing.rma.has_reached(of_data); });
}

// The CPU that holds the lock may be the target's, which may have left MPI while its batch was queued.
void wake_if_cpu_holds_long(OriginState &outgoing, const Backoff &backoff)
{
    if (backoff.waited() > WakeupTimer::first_delay) {
        outgoing.peer.am.channel().wake(Clock::now(), WakeupTimer::first_delay, backoff.waited());
    }
}

// Waits until our ticket is the oldest, and no CPU is in its way.
Status await_turn(OriginState &outgoing)
{
    NetworkState &network = *outgoing.network;
    for (Backoff backoff;;) {
        const bool is_oldest = network.releases == network.ticket || network.released_up_to == network.ticket;
        if (is_oldest && AccumulateLock::lets_ticket_run(network.cpu_state, network.ticket)) {
            return {};
        }
        if (is_oldest) {
            wake_if_cpu_holds_long(outgoing, backoff);
        }
        Status status = outgoing.wait([&] { return backoff.is_due(); });
        network.words.fetch_add<0>(releases, network.releases);
        network.words.get(cpu_state, network.cpu_state);
        if (!status.ok() || !(status = await_fetches(outgoing)).ok()) {
            return status;
        }
    }
}

// Our first look at the CPUs' state may have come before our ticket, so a CPU may have missed that. Any such
// CPU has changed the state by the time of the second look, and then we read the data again.
Status read_in_turn(OriginState &outgoing, const Cursor &target, Blob &data)
{
    NetworkState &network = *outgoing.network;
    while (true) {
        Status status = await_turn(outgoing);
        const std::uint64_t state_before = network.cpu_state;
        if (status.ok()) {
            Transfer get{NBX_GET, {}, data.size(), target, {}, {data.data(), data.size()}};
            status = issue_by_rma(outgoing, get);
            network.words.get(cpu_state, network.cpu_state);
            status = first_failure(std::move(status), await_fetches(outgoing));
        }
        if (!status.ok() || network.cpu_state == state_before) {
            return status;
        }
    }
}

bool changes_target(const Transfer &transfer, const Blob &data) noexcept
{
    return transfer.opcode == NBX_COMPARE_AND_SWAP
               ? std::memcmp(data.data(), transfer.compare, data.size()) == 0
               : transfer.reduction.op != NBX_OP_NO_OP;
}

Status modify_and_write(OriginState &outgoing, Transfer &transfer, Blob &data)
{
    const bool writes = changes_target(transfer, data);
    const Cursor copy{data.data(), data.size()};
    Transfer put{NBX_PUT, {}, data.size(), std::exchange(transfer.target, copy), copy, {}};
    update_in_place(transfer);
    Status status;
    if (writes) {
        status = issue_by_rma(outgoing, put);
        status = first_failure(std::move(status), complete_rma(outgoing));
    } else {
        put.target.skip(put.bytes);
    }
    transfer.target = std::move(put.target);
    return status;
}

// Takes a ticket, and releases it however the operation ends.
class Turn : Immovable {
public:
    explicit Turn(NetworkState &network) noexcept : network_{network}
    {
        network.is_accumulating = true;
        network.words.fetch_add<1>(tickets, network.ticket);
        network.words.fetch_add<0>(releases, network.releases);
        network.words.get(cpu_state, network.cpu_state);
    }
    ~Turn()
    {
        network_.words.post_add<1>(releases);
        network_.released_up_to = network_.ticket + 1;
        network_.is_accumulating = false;
    }

private:
    NetworkState &network_;
};

Status read_modify_write(OriginState &outgoing, Transfer &transfer, Blob &data)
{
    const Turn turn{*outgoing.network};
    Status status = await_fetches(outgoing);
    if (status.ok()) {
        status = read_in_turn(outgoing, transfer.target, data);
    }
    return status.ok() ? modify_and_write(outgoing, transfer, data) : std::move(status);
}

} // namespace

Status issue_by_rmw(OriginState &outgoing, Transfer &transfer)
{
    auto data = std::make_shared<Blob>(transfer.bytes);
    Status status = outgoing.wait_for_grant();
    // Our earlier accumulates by message come first.
    if (status.ok() && outgoing.has_unacked_batches()) {
        status = complete_operations(outgoing, Where::at_target);
    }
    // Our get and flush would wait behind long transfers, and everyone else with them.
    if (status.ok() && outgoing.rma.bytes_under_way() > max_bytes_ahead) {
        status = complete_rma(outgoing);
    }
    if (status.ok()) {
        status = outgoing.wait([&] { return !outgoing.network->is_accumulating; });
    }
    if (status.ok()) {
        outgoing.counters().add(Counter::rma_atomics);
        status = read_modify_write(outgoing, transfer, *data);
    }
    if (outgoing.worker().failure()) {
        outgoing.context.runtime.keep_to_the_end(std::move(data)); // UCX may still use it
    }
    return status.ok() ? outgoing.wait_until_sent() : std::move(status);
}

} // namespace nbx::osc
