// SPDX-License-Identifier: BSD-3-Clause
// The cma protocol: a put or get on one host that copies once. It reaches private memory by cross-memory
// attach. One core cannot copy as fast as the memory allows, and a target that waits in MPI has a core to
// spare, so the target is asked to do a part of a long copy.
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {
namespace {

pid_t process_of(const PeerInfo &peer) noexcept
{
    return peer.am.channel().peer().pid;
}

// A target with messages still in its queue would join too late, and one without a core of its own would slow
// us down.
bool is_worth_asking(const PeerInfo &target) noexcept
{
    return target.am.channel().is_keeping_up() && !nbx_ranks_outnumber_cores();
}

bool lead_copy(OriginState &outgoing, const CopySides &sides, Address offset, std::uint64_t bytes)
{
    if (bytes < outgoing.poller().parameters().min_split_copy) {
        return sides.copy(0, bytes);
    }
    SplitCopy &split = outgoing.context.split_copy;
    const std::uint32_t job = split.begin(bytes);
    if (is_worth_asking(outgoing.peer)) {
        const wire::CopyOrder order{sides.ours, offset, bytes, job, sides.outwards ? 1U : 0U};
        outgoing.peer.am.signal(wire::Kind::help_copy, {}, bytes_of(order));
    }
    return split.lead(job, bytes, sides);
}

} // namespace

Status issue_by_cma(OriginState &outgoing, Transfer &transfer, const Span &span)
{
    if (Status status = outgoing.wait_for_grant(); !status.ok()) {
        return status;
    }
    const bool puts = transfer.opcode == NBX_PUT;
    const Address offset = transfer.target.front().address;
    const auto mapping = outgoing.mapping_of(span);
    const CopySides sides{transfer.local().front().address,
                          mapping ? mapping->base + offset : outgoing.rma.remote_address(offset), puts,
                          mapping ? 0 : process_of(outgoing.peer)};

    if (!lead_copy(outgoing, sides, offset, transfer.bytes)) {
        // The system forbids it. Copying some of the bytes again by another protocol does no harm.
        outgoing.is_cma_refused = true;
        return issue(outgoing, transfer, span);
    }
    outgoing.counters().add_mapped(transfer.bytes);
    transfer.target.skip(transfer.bytes);
    transfer.local().skip(transfer.bytes);
    return {};
}

bool copy_across_memory(OriginState &outgoing, nbx_opcode_t opcode, Address buffer,
                        const Span &block) noexcept
{
    const CopySides sides{buffer, outgoing.rma.remote_address(block.start), opcode == NBX_PUT,
                          process_of(outgoing.peer)};
    if (outgoing.is_cma_refused || !sides.copy(0, block.size)) {
        return false;
    }
    trace_issue(outgoing.peer, Protocol::cma, opcode, block.size);
    outgoing.counters().add_mapped(block.size);
    return true;
}

void help_with_copy(const PeerInfo &origin, ExposedMemory &memory, Bytes packed_order) noexcept
{
    if (packed_order.size() != sizeof(wire::CopyOrder) || origin.control == nullptr) {
        return;
    }
    const auto order = load<wire::CopyOrder>(packed_order.data());

    if (order.bytes == 0 || memory.has_device_memory() || !memory.covers({order.offset, 0, order.bytes, 1})) {
        return;
    }
    const CopySides sides{memory.base() + order.offset, order.origin_address, order.puts == 0,
                          process_of(origin)};
    origin.control->own_copy.help(order.job, order.bytes, sides);
}

} // namespace nbx::osc
