// SPDX-License-Identifier: BSD-3-Clause
// The shm protocol: loads and stores on mapped memory.
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {
namespace {

// For an atomic operation, the caller holds the accumulate lock.
void access_mapped(Address mapped_base, Transfer &transfer)
{
    transfer.target.shift(mapped_base);
    if (transfer.opcode == NBX_PUT) {
        zip(transfer.target, transfer.source, transfer.bytes);
    } else if (transfer.opcode == NBX_GET) {
        zip(transfer.result, transfer.target, transfer.bytes);
    } else {
        update_in_place(transfer);
    }
    transfer.target.shift(-mapped_base);
}

// Only each element has to be atomic. So a long block goes in pieces, and other ranks can follow us through
// it.
void update_under_stripes(StripedLock &lock, Address mapped_base, Transfer &transfer, const Span &span)
{
    constexpr std::uint64_t max_piece = 4 * StripedLock::granule;
    StripedLock::Guard stripes{lock};
    const std::uint64_t total = transfer.bytes;
    if (total <= max_piece || !transfer.target.is_one_block()) {
        stripes.hold(StripedLock::stripes_of(span.start, span.size));
        access_mapped(mapped_base, transfer);
        return;
    }
    const std::uint64_t piece = max_piece - max_piece % traits_of(transfer.reduction).size;
    for (std::uint64_t left = total; left != 0; left -= transfer.bytes) {
        transfer.bytes = std::min(left, piece);
        stripes.hold(StripedLock::stripes_of(transfer.target.front().address, transfer.bytes));
        access_mapped(mapped_base, transfer);
    }
    transfer.bytes = total;
}

Status update_after_card(OriginState &outgoing, Address mapped_base, Transfer &transfer)
{
    AccumulateLock &lock = outgoing.peer.control->accumulate_lock;
    bool is_queued = false;
    bool is_held = false;
    Status status = outgoing.wait([&] { return is_held = lock.poll_lock(is_queued); });
    if (is_held || is_queued) {
        const std::lock_guard atomicity{lock, std::adopt_lock};
        if (is_held) {
            outgoing.counters().add_mapped(transfer.bytes);
            access_mapped(mapped_base, transfer);
        }
    }
    return status;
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

bool try_issue_by_shm(const PeerInfo &peer, Address mapped_base, Counters &counters, Transfer &transfer,
                      const Span &span)
{
    const bool is_atomic = transfer.record().is_atomic();
    std::unique_lock against_card{peer.control->accumulate_lock, std::defer_lock};
    if (is_atomic && peer.has_network_atomics && !against_card.try_lock()) {
        return false;
    }
    if (is_atomic && !peer.has_network_atomics) {
        update_under_stripes(peer.control->stripes, mapped_base, transfer, span);
    } else {
        access_mapped(mapped_base, transfer);
    }
    counters.add_mapped(transfer.bytes);
    return true;
}

Status issue_by_shm(OriginState &outgoing, Transfer &transfer, const Span &span)
{
    // A copy, since the region may be detached while we wait for the card.
    const MappedMemory memory = outgoing.mapping_of(span).value_or(MappedMemory{});
    if (try_issue_by_shm(outgoing.peer, memory.base, outgoing.counters(), transfer, span)) {
        return {};
    }
    return update_after_card(outgoing, memory.base, transfer);
}

} // namespace nbx::osc
