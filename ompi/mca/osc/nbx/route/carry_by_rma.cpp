// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/route/transfer.hpp"
#include "ompi/mca/osc/nbx/sync/admission.hpp"

namespace nbx::osc {
namespace {

// Blocks shorter than this are cheaper to pack than to send one by one.
constexpr std::uint64_t shortest_rma_block = std::uint64_t{8} << 10;

RemoteRegion *keyed_region(Target &target, const Span &span) noexcept
{
    RemoteRegion *region = target.regions.find(span.start);
    return region != nullptr && region->contains(span) && !region->packed_key.empty() ? region : nullptr;
}

} // namespace

bool has_key_for(Target &target, const Span &span) noexcept
{
    return keyed_region(target, span) != nullptr;
}

bool suits_rma(Target &target, const Transfer &transfer, const Span &span,
               std::size_t largest_batched) noexcept
{
    const Cursor &local = transfer.local();
    if (transfer.record().is_atomic() || transfer.bytes <= largest_batched || !has_key_for(target, span)) {
        return false;
    }
    if (local.is_one_block() && transfer.target.is_one_block()) {
        return true;
    }
    const std::uint64_t block = std::min(local.shortest_block(), transfer.target.shortest_block());
    return block >= shortest_rma_block && block > largest_batched;
}

Status open_rma(Window &window, Target &target, const Span &block)
{
    if (target.rma.is_open() && target.region_in_use.contains(block)) {
        return {};
    }
    Status status = wait_for_grant(window, target);
    if (status.ok() && target.rma.is_saturated()) {
        status = window.wait_on(target, [&] { return !target.rma.is_saturated(); });
    }
    if (!status.ok()) {
        return status;
    }
    // Looked up after the waits, during which a region can go.
    RemoteRegion *region = keyed_region(target, block);
    if (region == nullptr) {
        return failure(MPI_ERR_RMA_RANGE, "rank ", target.rank, " has no registered memory at ",
                       Hex{block.start});
    }
    const auto endpoint = target.link.channel().endpoint();
    if (!endpoint) {
        return Status{endpoint.reason()};
    }
    const auto key = region->key_for(*endpoint);
    if (!key) {
        return Status{key.reason()};
    }
    if (!target.is_mapped) {
        target.use_region(*region);
    }
    target.rma.open(*endpoint, *key);
    return {};
}

Status carry_by_rma(Window &window, Target &target, Transfer &transfer)
{
    const bool puts = transfer.verb == NBX_PUT;
    Cursor &local = transfer.local();
    window.counters().add(Counter::rma_bytes, transfer.bytes);
    for (std::uint64_t left = transfer.bytes; left != 0;) {
        const std::uint64_t length = std::min({left, local.front().length, transfer.target.front().length});
        const Address offset = transfer.target.take(length).address;
        std::byte *buffer = pointer_to(local.take(length).address);
        if (Status status = open_rma(window, target, {offset, length}); !status.ok()) {
            return status;
        }
        window.note_unflushed(target);
        window.counters().add(puts ? Counter::rma_puts : Counter::rma_gets);
        void *request =
            puts ? target.rma.put(buffer, length, offset) : target.rma.get(buffer, length, offset);
        target.rma.note_started(request, puts, length, transfer.completion);
        left -= length;
    }
    window.engine().watch(target);
    return window.engine().health();
}

} // namespace nbx::osc
