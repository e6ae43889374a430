// SPDX-License-Identifier: BSD-3-Clause
// The rma protocol: one ucp_put_nbx or ucp_get_nbx for each block.
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {

Status open_rma(OriginState &outgoing, const Span &block)
{
    if (outgoing.rma.is_open() && outgoing.region_in_use.contains(block)) {
        return {};
    }
    Status status = outgoing.wait_for_grant();
    if (status.ok() && outgoing.rma.is_saturated()) {
        status = outgoing.wait([&] { return !outgoing.rma.is_saturated(); });
    }
    if (!status.ok()) {
        return status;
    }
    // Looked up after the waits, during which a region can go.
    RemoteRegion *region = outgoing.regions.find_keyed(block);
    if (region == nullptr) {
        return failure(MPI_ERR_RMA_RANGE, "rank ", outgoing.peer.rank, " has no registered memory at ",
                       Hex{block.start});
    }
    const auto endpoint = outgoing.peer.am.channel().endpoint();
    if (!endpoint) {
        return Status{endpoint.reason()};
    }
    const auto key = region->key_for(*endpoint);
    if (!key) {
        return Status{key.reason()};
    }
    outgoing.use_region(*region);
    outgoing.rma.open(*endpoint, *key);
    return {};
}

Status issue_by_rma(OriginState &outgoing, Transfer &transfer)
{
    const bool puts = transfer.opcode == NBX_PUT;
    Cursor &local = transfer.local();
    outgoing.counters().add(Counter::rma_bytes, transfer.bytes);
    for (std::uint64_t left = transfer.bytes; left != 0;) {
        const std::uint64_t length = std::min({left, local.front().length, transfer.target.front().length});
        const Address offset = transfer.target.take(length).address;
        std::byte *buffer = pointer_to(local.take(length).address);
        if (Status status = open_rma(outgoing, {offset, length}); !status.ok()) {
            return status;
        }
        outgoing.note_unflushed();
        outgoing.counters().add(puts ? Counter::rma_puts : Counter::rma_gets);
        void *request =
            puts ? outgoing.rma.put(buffer, length, offset) : outgoing.rma.get(buffer, length, offset);
        outgoing.rma.note_started(request, puts, length, transfer.completion);
        left -= length;
    }
    outgoing.poller().watch(outgoing);
    return outgoing.poller().health();
}

} // namespace nbx::osc
