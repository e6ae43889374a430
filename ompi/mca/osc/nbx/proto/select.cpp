// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/proto/select.hpp"

#include "ompi/mca/osc/nbx/datatype/device.hpp"
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {

namespace {

constexpr std::uint64_t few_blocks = 16;

enum class TargetKind : std::uint8_t { ucx_only, mapped, local, rdma, tcp };

TargetKind kind_of(const Reachability &target) noexcept
{
    if (!target.allows_shortcuts) {
        return TargetKind::ucx_only;
    }
    if (target.is_mapped) {
        return TargetKind::mapped;
    }
    if (target.has_shm_queue) {
        return TargetKind::local;
    }
    return target.has_native_rma ? TargetKind::rdma : TargetKind::tcp;
}

std::size_t above(std::size_t size) noexcept
{
    return size == ProtocolTable::never ? size : size + 1;
}

bool is_one_block(const Transfer &transfer) noexcept
{
    return transfer.local().is_one_block() && transfer.target.is_one_block();
}

std::uint64_t shortest_block(const Transfer &transfer) noexcept
{
    return std::min(transfer.local().min_block(), transfer.target.min_block());
}

bool suits_amo(const Transfer &transfer) noexcept
{
    const ElementTraits &element = traits_of(transfer.reduction);
    return transfer.record().is_atomic() && !element.is_pair && (element.size == 4 || element.size == 8);
}

bool suits_cma(const OriginState &outgoing, const Transfer &transfer, bool is_mapped) noexcept
{
    const std::size_t min_bytes =
        std::max(outgoing.peer.protocols.min_cma,
                 is_mapped ? min_mapped_split_copy(outgoing.poller().parameters()) : 0);
    return transfer.bytes >= min_bytes && !transfer.record().is_atomic() && !outgoing.is_cma_refused &&
           is_one_block(transfer) && (!is_mapped || outgoing.worker().biased());
}

// Each block is a call to UCX. A few cost less than a message, and a few hundred less than waking the target.
bool has_few_blocks(const OriginState &outgoing, std::uint64_t bytes, std::uint64_t min_block) noexcept
{

    constexpr std::uint64_t cheaper_than_wakeup = 512;
    return outgoing.peer.protocols.for_atomics == Protocol::rmw &&
           bytes / (outgoing.prefers_card() ? cheaper_than_wakeup : few_blocks) <= min_block;
}

// A long accumulate is better off in messages, which send its bytes only once and overlap with its reduction.
bool suits_rmw(OriginState &outgoing, const Transfer &transfer, const Span &span) noexcept
{
    constexpr std::uint64_t max_bytes = std::uint64_t{256} << 10;
    return transfer.record().is_atomic() && outgoing.prefers_card() && transfer.bytes <= max_bytes &&
           has_few_blocks(outgoing, transfer.bytes, transfer.target.min_block()) &&
           outgoing.regions.find_keyed(span) != nullptr;
}

bool suits_rma(OriginState &outgoing, const Transfer &transfer, const Span &span,
               std::size_t min_rma) noexcept
{
    if (transfer.record().is_atomic() || transfer.bytes < min_rma ||
        outgoing.regions.find_keyed(span) == nullptr) {
        return false;
    }
    if (is_one_block(transfer)) {
        return true;
    }
    const std::uint64_t block = shortest_block(transfer);
    return block >= std::max(min_rma, outgoing.poller().parameters().min_rma_block) ||
           has_few_blocks(outgoing, transfer.bytes, block);
}

bool has_buffer_on_device(const Transfer &transfer) noexcept
{
    return is_on_device(transfer.source) || is_on_device(transfer.result) ||
           nbx_is_device_memory(transfer.compare);
}

} // namespace

// Where UCX only emulates RMA, a put costs it one message and the flush another, while a batch carries both.
// On one host, a cross-memory copy costs a system call but copies once, while the queue copies twice.
ProtocolTable::ProtocolTable(const Reachability &target, const nbx_parameters_t &parameters) noexcept
{
    switch (kind_of(target)) {
    case TargetKind::ucx_only: break;
    case TargetKind::mapped:
        is_mapped = true;
        for_atomics = Protocol::shm;
        min_fast_rma = min_rma = never;
        min_cma = target.has_shm_queue && !target.is_self ? min_mapped_split_copy(parameters) : never;
        break;
    case TargetKind::local:
        min_fast_rma = never;
        min_rma = above(parameters.max_am_shm);
        min_cma = parameters.min_cma;
        break;
    case TargetKind::rdma: min_fast_rma = min_rma = above(parameters.max_am_rdma); break;
    case TargetKind::tcp: min_fast_rma = min_rma = above(parameters.max_am_tcp); break;
    }
    if (target.uses_ucx_atomics) {
        for_atomics = Protocol::amo;
    } else if (target.has_network_atomics && !is_mapped && kind_of(target) != TargetKind::local) {
        for_atomics = Protocol::rmw;
    }
}

const char *describe_protocols(const Reachability &target) noexcept
{
    switch (kind_of(target)) {
    case TargetKind::ucx_only: return "rma and messages through UCX";
    case TargetKind::mapped: return "mapped";
    case TargetKind::local:
        return "messages by shared-memory queue, and split copies or rma for large transfers";
    case TargetKind::rdma: return "rma by the network card, and messages through UCX";
    default: return "messages through UCX, and rma for large transfers";
    }
}

Protocol select_protocol(OriginState &outgoing, const Transfer &transfer, const Span &span) noexcept
{
    const ProtocolTable &table = outgoing.peer.protocols;
    if (outgoing.context.has_accelerator && has_buffer_on_device(transfer)) {
        return suits_rma(outgoing, transfer, span, 1) &&
                       ucx_reaches_devices(outgoing.context.runtime.context())
                   ? Protocol::rma
                   : Protocol::staged;
    }
    if (table.for_atomics == Protocol::amo && suits_amo(transfer)) {
        return Protocol::amo;
    }
    if (table.for_atomics == Protocol::rmw && suits_rmw(outgoing, transfer, span)) {
        return Protocol::rmw;
    }
    const bool is_mapped = outgoing.mapping_of(span).has_value();
    if (suits_cma(outgoing, transfer, is_mapped)) {
        return Protocol::cma;
    }
    // An accumulate must not overtake earlier ones in batches, which a datatype across several regions takes.
    if (table.is_mapped ||
        (is_mapped && !(transfer.record().is_atomic() && outgoing.has_unacked_batches()))) {
        return Protocol::shm;
    }
    return suits_rma(outgoing, transfer, span, table.min_rma) ? Protocol::rma : Protocol::am;
}

// Alignment and the key belong to the location, so all origins agree on which atomicity domain it is in.
Protocol select_protocol_for_element(OriginState &outgoing, const Span &element) noexcept
{
    if (outgoing.rma.remote_address(element.start) % element.size == 0 &&
        outgoing.regions.find_keyed(element) != nullptr) {
        return Protocol::amo;
    }
    return outgoing.peer.is_mapped() ? Protocol::shm : Protocol::am;
}

Status issue(OriginState &outgoing, Transfer &transfer, const Span &span)
{
    return issue_by(select_protocol(outgoing, transfer, span), outgoing, transfer, span);
}

Status issue_by(Protocol protocol, OriginState &outgoing, Transfer &transfer, const Span &span)
{
    assert(outgoing.worker().is_locked() && transfer.bytes != 0);
    trace_issue(outgoing.peer, protocol, transfer.opcode, transfer.bytes);
    // Only where the answer could change the choice.
    if (protocol == Protocol::rmw ||
        (protocol == Protocol::rma && transfer.bytes / few_blocks > shortest_block(transfer))) {
        outgoing.ping();
    }
    switch (protocol) {
    case Protocol::shm: return issue_by_shm(outgoing, transfer, span);
    case Protocol::rmw: return issue_by_rmw(outgoing, transfer);
    case Protocol::cma: return issue_by_cma(outgoing, transfer, span);
    case Protocol::rma: return issue_by_rma(outgoing, transfer);
    case Protocol::amo: return issue_by_amo(outgoing, transfer);
    case Protocol::staged: return issue_staged(outgoing, transfer, span);
    default: return issue_by_am(outgoing, transfer);
    }
}

} // namespace nbx::osc
