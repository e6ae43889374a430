// SPDX-License-Identifier: BSD-3-Clause
// The shm protocol: loads and stores on mapped memory.
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {
namespace {

void update(Transfer &transfer)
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

} // namespace

void issue_by_shm(const PeerInfo &peer, Counters &counters, Transfer &transfer)
{
    counters.add_mapped(transfer.bytes);
    transfer.target.shift(peer.mapped_base);
    if (transfer.opcode == NBX_PUT) {
        zip(transfer.target, transfer.source, transfer.bytes);
    } else if (transfer.opcode == NBX_GET) {
        zip(transfer.result, transfer.target, transfer.bytes);
    } else {
        const std::lock_guard atomicity{peer.control->accumulate_lock};
        update(transfer);
    }
    transfer.target.shift(-peer.mapped_base);
}

} // namespace nbx::osc
