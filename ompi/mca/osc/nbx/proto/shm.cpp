// SPDX-License-Identifier: BSD-3-Clause
// The shm protocol: loads and stores on mapped memory.
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {
namespace {

// For an atomic operation, the caller holds the accumulate lock.
void access_mapped(const PeerInfo &peer, Counters &counters, Transfer &transfer)
{
    counters.add_mapped(transfer.bytes);
    transfer.target.shift(peer.mapped_base);
    if (transfer.opcode == NBX_PUT) {
        zip(transfer.target, transfer.source, transfer.bytes);
    } else if (transfer.opcode == NBX_GET) {
        zip(transfer.result, transfer.target, transfer.bytes);
    } else {
        update_in_place(transfer);
    }
    transfer.target.shift(-peer.mapped_base);
}

} // namespace

void update_in_place(Transfer &transfer)
{
    if (transfer.opcode == NBX_COMPARE_AND_SWAP) {
        compare_and_swap(pointer_to(transfer.target.front().address),
                         pointer_to(transfer.source.front().address), transfer.compare,
                         pointer_to(transfer.result.front().address), transfer.bytes);
        return;
    }
    if (transfer.reduction.op == NBX_OP_NO_OP) {
        zip(transfer.result, transfer.target, transfer.bytes);
        return;
    }
    if (transfer.opcode == NBX_GET_ACCUMULATE) {
        Cursor reader = transfer.target;
        zip(transfer.result, reader, transfer.bytes);
    }
    reduce(transfer.reduction, transfer.target, transfer.source, transfer.bytes);
}

bool try_issue_by_shm(const PeerInfo &peer, Counters &counters, Transfer &transfer)
{
    std::unique_lock atomicity{peer.control->accumulate_lock, std::defer_lock};
    if (transfer.record().is_atomic() && !atomicity.try_lock()) [[unlikely]] {
        return false;
    }
    access_mapped(peer, counters, transfer);
    return true;
}

Status issue_by_shm(OriginState &outgoing, Transfer &transfer)
{
    if (try_issue_by_shm(outgoing.peer, outgoing.counters(), transfer)) {
        return {};
    }
    AccumulateLock &lock = outgoing.peer.control->accumulate_lock;
    bool is_queued = false;
    bool is_held = false;
    Status status = outgoing.wait([&] { return is_held = lock.poll_lock(is_queued); });
    if (is_held || is_queued) {
        const std::lock_guard atomicity{lock, std::adopt_lock};
        if (is_held) {
            access_mapped(outgoing.peer, outgoing.counters(), transfer);
        }
    }
    return status;
}

} // namespace nbx::osc
