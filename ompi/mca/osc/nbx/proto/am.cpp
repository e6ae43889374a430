// SPDX-License-Identifier: BSD-3-Clause
// The am protocol, at the origin: an operation becomes records in batches. inbox.cpp is the target's side.
#include "ompi/mca/osc/nbx/proto/protocols.hpp"
#include "ompi/mca/osc/nbx/wire/encoder.hpp"

namespace nbx::osc {
namespace {

// From this size on, an operand is copied straight into a local target's queue, in a message of its own.
constexpr std::size_t worth_own_message = std::size_t{4} << 10;

// A local target executes one piece while we write the next, so it gets several short ones. On a network each
// message costs system calls, so pieces are long.
std::size_t piece_of(std::uint64_t bytes, const Channel &channel) noexcept
{
    constexpr std::size_t max_by_shm_queue = std::size_t{16} << 10;
    constexpr std::size_t by_network = std::size_t{32} << 10;
    return channel.uses_shm_queue() ? std::clamp<std::size_t>(round_up(bytes / 4, worth_own_message),
                                                              worth_own_message, max_by_shm_queue)
                                    : by_network;
}

void add_operand(Outbox &outbox, const wire::Record &record, Transfer &transfer) noexcept
{
    std::byte *operand = outbox.extend(round_up(record.operand_bytes(), wire::alignment));
    if (record.operand_factor() != 0) {
        gather(operand, transfer.source, record.bytes);
    }
    if (record.opcode == NBX_COMPARE_AND_SWAP) {
        copy_bytes(operand + record.bytes, transfer.compare, record.bytes);
    }
}

// Returns how many bytes of the transfer the record covers.
std::size_t add_record(OriginState &outgoing, Transfer &transfer, std::size_t max_bytes)
{
    Outbox &outbox = outgoing.outbox;
    wire::Record record = transfer.record();
    outbox.extend(wire::describe(record, transfer.target, max_bytes, {outbox.extend(0), outbox.room()}));
    if (record.fetches()) {
        outbox.expect(transfer.result, record.bytes, transfer.completion);
        transfer.result.skip(record.bytes);
    }
    const bool goes_now = outgoing.peer.am.channel().uses_shm_queue() && record.bytes >= worth_own_message;
    if (goes_now && record.operand_factor() == 1 && record.bytes % wire::alignment == 0 &&
        transfer.source.front().length >= record.bytes) {
        outbox.send({pointer_to(transfer.source.take(record.bytes).address), record.bytes});
        return record.bytes;
    }
    add_operand(outbox, record, transfer);
    if (goes_now) {
        outbox.send();
    }
    return record.bytes;
}

} // namespace

Status issue_by_am(OriginState &outgoing, Transfer &transfer)
{
    outgoing.counters().add_message(transfer.bytes);
    const wire::Record kind = transfer.record();
    const std::size_t piece = piece_of(transfer.bytes, outgoing.peer.am.channel());
    for (std::uint64_t left = transfer.bytes; left != 0;) {
        const std::size_t bytes = std::min<std::uint64_t>(left, piece);
        const auto has_room = [&] {
            return outgoing.make_room(wire::record_overhead + bytes * kind.operand_factor(),
                                      kind.fetches() ? bytes : 0);
        };
        if (!has_room()) {
            if (Status status = outgoing.wait(has_room); !status.ok()) {
                return status;
            }
        }
        left -= add_record(outgoing, transfer, bytes);
    }
    return {};
}

} // namespace nbx::osc
