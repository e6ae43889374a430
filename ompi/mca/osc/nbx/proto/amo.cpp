// SPDX-License-Identifier: BSD-3-Clause
// The amo protocol, for a window with acc_single_intrinsic: every rank, the target too, updates aligned
// elements of 4 and 8 bytes through UCX, so that a NIC may do it.
#include "ompi/mca/osc/nbx/proto/flush.hpp"
#include "ompi/mca/osc/nbx/proto/protocols.hpp"

namespace nbx::osc {
namespace {

using Word = std::uint64_t; // an element of 4 bytes takes the first four

std::optional<ucp_atomic_op_t> native_op(Reduction reduction) noexcept
{
    if (reduction.op == NBX_OP_REPLACE) {
        return UCP_ATOMIC_OP_SWAP;
    }
    switch (traits_of(reduction).is_integer ? reduction.op : std::uint8_t{NBX_OP_NONE}) {
    case NBX_OP_SUM: return UCP_ATOMIC_OP_ADD;
    case NBX_OP_BAND: return UCP_ATOMIC_OP_AND;
    case NBX_OP_BOR: return UCP_ATOMIC_OP_OR;
    case NBX_OP_BXOR: return UCP_ATOMIC_OP_XOR;
    default: return std::nullopt;
    }
}

// Over shared memory, UCX 1.13 fetches a wrong value with and, or and xor.
bool fetches_soundly(ucp_atomic_op_t op) noexcept
{
    return op == UCP_ATOMIC_OP_ADD || op == UCP_ATOMIC_OP_SWAP;
}

class Element {
public:
    Element(OriginState &outgoing, const Span &place) noexcept : outgoing_{outgoing}, place_{place} {}

    // Without waiting. The operand is the program's, and stays until the next flush.
    Status post(Reduction reduction, ucp_atomic_op_t op, const std::byte *operand)
    {
        Status status = prepare(reduction);
        if (status.ok()) {
            outgoing_.rma.atomic(op, operand, nullptr, place_.size, place_.start);
            outgoing_.posted_atomics = reduction;
        }
        return status;
    }

    // `value` brings the new value for a compare-and-swap, and receives the old one.
    Status fetch(ucp_atomic_op_t op, Word operand, Word &value)
    {
        Status status = prepare({});
        if (!status.ok()) {
            return status;
        }
        outgoing_.rma.atomic(op, &operand, &value, place_.size, place_.start);
        const RmaEndpoint::Mark mark = outgoing_.rma.mark_local();
        return outgoing_.wait([&] { return outgoing_.rma.has_reached(mark); });
    }

    Status fetch_by_retrying(Reduction reduction, const std::byte *operand, Word &old)
    {
        Status status = fetch(UCP_ATOMIC_OP_ADD, 0, old);
        while (status.ok()) {
            Word value = old;
            kernel_for(reduction)(reinterpret_cast<std::byte *>(&value), 0, operand, 0, place_.size, 1);
            if (value == old) {
                break;
            }
            status = fetch(UCP_ATOMIC_OP_CSWAP, old, value);
            if (std::exchange(old, value) == value) {
                break;
            }
        }
        return status;
    }

    Word word_at(const void *bytes) const noexcept
    {
        Word word = 0;
        copy_bytes(&word, bytes, place_.size);
        return word;
    }

private:
    // UCX keeps no order. Posted operations of one kind commute; anything else waits for them.
    Status prepare(Reduction next)
    {
        const auto &posted = outgoing_.posted_atomics;
        if (posted && (posted->op != next.op || posted->element != next.element)) {
            if (Status status = complete_rma(outgoing_); !status.ok()) {
                return status;
            }
            if (outgoing_.rma.is_idle()) {
                outgoing_.posted_atomics.reset();
            }
        }
        Status status = open_rma(outgoing_, place_);
        outgoing_.note_unflushed();
        outgoing_.counters().add(Counter::rma_atomics);
        outgoing_.counters().add(Counter::rma_bytes, place_.size);
        return status;
    }

    OriginState &outgoing_;
    Span place_;
};

Status update(Element element, const Transfer &transfer)
{
    const Reduction reduction = transfer.reduction;
    const std::byte *operand = pointer_to(transfer.source.front().address);
    const auto op = native_op(reduction);
    if (transfer.opcode == NBX_ACCUMULATE && op && op != UCP_ATOMIC_OP_SWAP &&
        transfer.completion == nullptr) {
        return element.post(reduction, *op, operand);
    }
    Word old = 0;
    Status status;
    if (transfer.opcode == NBX_COMPARE_AND_SWAP) {
        old = element.word_at(operand);
        status = element.fetch(UCP_ATOMIC_OP_CSWAP, element.word_at(transfer.compare), old);
    } else if (op && fetches_soundly(*op)) {
        status = element.fetch(*op, element.word_at(operand), old);
    } else {
        status = element.fetch_by_retrying(reduction, operand, old);
    }
    if (status.ok() && transfer.opcode != NBX_ACCUMULATE) {
        copy_bytes(pointer_to(transfer.result.front().address), &old, transfer.bytes);
    }
    return status;
}

// Splits the next element off a transfer.
Transfer take_element(Transfer &transfer, std::size_t size)
{
    const wire::Record kind = transfer.record();
    Transfer element{transfer.opcode,  transfer.reduction, size, Cursor{transfer.target.take(size)}, {}, {},
                     transfer.compare, transfer.completion};
    if (kind.operand_factor() != 0) {
        element.source = Cursor{transfer.source.take(size)};
    }
    if (kind.fetches()) {
        element.result = Cursor{transfer.result.take(size)};
    }
    return element;
}

std::size_t element_size(const Transfer &transfer) noexcept
{
    return traits_of(transfer.reduction).size;
}

// False for an element whose two sides cut it differently, which only a mismatch of types can do.
bool is_whole(const Cursor &side, std::size_t size) noexcept
{
    return side.front().length == 0 || side.front().length >= size;
}

} // namespace

Status issue_by_amo(OriginState &outgoing, Transfer &transfer)
{
    const std::size_t size = element_size(transfer);
    Status status;
    for (std::uint64_t left = transfer.bytes; status.ok() && left != 0; left -= size) {
        if (!is_whole(transfer.source, size) || !is_whole(transfer.result, size)) {
            return failure(MPI_ERR_TYPE, "the origin's datatype does not consist of the target's ", size,
                           "-byte elements");
        }
        Transfer element = take_element(transfer, size);
        const Span place{element.target.front().address, size};
        const Protocol protocol = select_protocol_for_element(outgoing, place);
        status = protocol == Protocol::amo ? update({outgoing, place}, element)
                                           : issue_by(protocol, outgoing, element, place);
    }
    return status;
}

} // namespace nbx::osc
