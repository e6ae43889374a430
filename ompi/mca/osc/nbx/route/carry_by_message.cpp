// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/route/encoder.hpp"
#include "ompi/mca/osc/nbx/route/transfer.hpp"

namespace nbx::osc {
namespace {

// From this size on, an operand goes straight into a neighbour's mailbox.
constexpr std::size_t worth_own_message = std::size_t{4} << 10;

// A neighbour works on one piece while we write the next, so it gets several. On a network each message costs
// system calls.
std::size_t piece_of(std::uint64_t bytes, const Channel &channel) noexcept
{
    constexpr std::size_t longest_by_mailbox = std::size_t{16} << 10;
    constexpr std::size_t by_network = std::size_t{32} << 10;
    return channel.uses_mailbox() ? std::clamp<std::size_t>(round_up(bytes / 4, worth_own_message),
                                                            worth_own_message, longest_by_mailbox)
                                  : by_network;
}

void add_operand(Outbox &outbox, const wire::Record &record, Transfer &transfer) noexcept
{
    std::byte *operand = outbox.extend(round_up(record.operand_bytes(), wire::alignment));
    if (record.operand_factor() != 0) {
        gather(operand, transfer.source, record.bytes);
    }
    if (record.verb == NBX_COMPARE_AND_SWAP) {
        copy_bytes(operand + record.bytes, transfer.compare, record.bytes);
    }
}

// Returns how many bytes of the transfer the record covers.
std::size_t add_record(Target &target, Transfer &transfer, std::size_t most_bytes)
{
    Outbox &outbox = target.outbox;
    wire::Record record = transfer.record();
    outbox.extend(wire::describe(record, transfer.target, most_bytes, {outbox.extend(0), outbox.room()}));
    if (record.fetches()) {
        outbox.expect(transfer.result, record.bytes, transfer.completion);
        transfer.result.skip(record.bytes);
    }
    const bool goes_now = target.link.channel().uses_mailbox() && record.bytes >= worth_own_message;
    if (goes_now && record.operand_factor() == 1 && record.bytes % wire::alignment == 0 &&
        transfer.source.front().length >= record.bytes) {
        outbox.ship({pointer_to(transfer.source.take(record.bytes).address), record.bytes});
        return record.bytes;
    }
    add_operand(outbox, record, transfer);
    if (goes_now) {
        outbox.ship();
    }
    return record.bytes;
}

} // namespace

Status carry_by_message(Window &window, Target &target, Transfer &transfer)
{
    window.counters().add_message(transfer.bytes);
    const wire::Record kind = transfer.record();
    const std::size_t piece = piece_of(transfer.bytes, target.link.channel());
    for (std::uint64_t left = transfer.bytes; left != 0;) {
        const std::size_t bytes = std::min<std::uint64_t>(left, piece);
        const auto has_room = [&] {
            return window.make_room(target, wire::record_overhead + bytes * kind.operand_factor(),
                                    kind.fetches() ? bytes : 0);
        };
        if (!has_room()) {
            if (Status status = window.wait_on(target, has_room); !status.ok()) {
                return status;
            }
        }
        left -= add_record(target, transfer, bytes);
    }
    return {};
}

} // namespace nbx::osc
