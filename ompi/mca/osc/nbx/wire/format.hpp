// SPDX-License-Identifier: BSD-3-Clause
// The messages between two ranks of a window.
#pragma once

#include "ompi/mca/osc/nbx/datatype/reduce.hpp"
#include "opal/mca/common/nbx/transport/message.hpp"

#include <optional>

namespace nbx::osc {

// A window as its owner's worker knows it. The generation tells a stale message from one for the slot's
// next window.
struct WindowId {
    std::uint32_t slot = 0;
    std::uint32_t generation = 0;
};

namespace wire {

enum class Kind : std::uint8_t {
    batch,  // records, which wait their turn behind a lock
    ack,    // answers a batch, with the bytes that its records fetched
    post,   // an exposure epoch has begun
    arrive, // a Signal: the barrier's round and number
    lookup, // a Signal: which attached region has this address?
    region, // a Signal: its base and size, 0 if there is none; then its BlockAddress, and its packed key
    revoke, // a Signal: forget the region with this base
    revoked,
    who_locks,
    lockers,   // a Signal, then a Locker for each request, oldest first
    help_copy, // a Signal, then a CopyOrder
    failed,    // the sender's worker has failed, and what it owes may never come
    ping,      // are you in MPI?
    pong,      // a Signal: 1 if a thread of the program answers, and 0 for the progress thread

};

// What comes before and after the records of a batch, and how it went.
enum Flag : std::uint8_t {
    lock_type = 3, // two bits: a LockType plus one, to ask for the lock
    exclusive_lock = 2,
    unlock = 4,
    complete = 8,    // ends an access epoch, and is not acked
    refused = 16,    // in an ack
    after_post = 32, // the origin has not waited for the post, so the batch must
    arrives = 64,    // the origin is in the first round of the barrier
    unacked = 128,   // the ack of a later batch will cover this one

    from_progress_thread = 1, // in an ack, which has no lock type
};

struct Header {
    WindowId window;
    std::int32_t sender = 0;
    Kind kind = Kind::batch;
    std::uint8_t flags = 0;
    std::uint16_t earlier_batches = 0; // that an ack covers too
};

struct Signal {
    std::uint64_t first = 0;
    std::uint64_t second = 0;
};

struct Locker {
    std::int32_t rank = 0;
    std::uint16_t exclusive = 0;
    std::uint16_t holds = 0;
};

// A long put or get between local peers, part of which the target may do.
struct CopyOrder {
    std::uint64_t origin_address = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::uint32_t job = 0;
    std::uint32_t puts = 0;
};

constexpr bool fetches(unsigned opcode) noexcept
{
    return opcode != NBX_PUT && opcode != NBX_ACCUMULATE;
}

// One operation on `bytes` of the window: a block at `offset`, or the runs that follow. After those comes
// the operand, padded to a multiple of 8. Offsets count from the window's base, which for a dynamic
// window is 0.
struct Record {
    std::uint8_t opcode = NBX_PUT;
    Reduction reduction{};
    std::uint8_t unused = 0;
    std::uint16_t bytes = 0;
    std::uint16_t run_count = 0;
    std::uint64_t offset = 0;

    bool fetches() const noexcept { return wire::fetches(opcode); }
    bool is_atomic() const noexcept { return opcode != NBX_PUT && opcode != NBX_GET; }
    // How many bytes of operand go with each byte of the window.
    std::size_t operand_factor() const noexcept
    {
        if (opcode == NBX_GET || (opcode == NBX_GET_ACCUMULATE && reduction.op == NBX_OP_NO_OP)) {
            return 0;
        }
        return opcode == NBX_COMPARE_AND_SWAP ? 2 : 1;
    }
    std::size_t operand_bytes() const noexcept { return operand_factor() * bytes; }
};

struct PackedRun {
    std::uint64_t offset = 0;
    std::int64_t stride = 0;
    std::uint32_t length = 0;
    std::uint32_t count = 0;

    Run run() const noexcept { return {offset, stride, length, count}; }
};

inline constexpr std::size_t alignment = 8;
inline constexpr std::size_t body_capacity = message_capacity - sizeof(Header);
static_assert(body_capacity <= UINT16_MAX && body_capacity % alignment == 0);

// A record that is whole and consistent in itself. Whether it lies in the window is still to be checked.
struct Decoded {
    Record record;
    Bytes runs;
    Bytes operand;

    Run run(std::size_t index) const noexcept
    {
        return load<PackedRun>(runs.data() + index * sizeof(PackedRun)).run();
    }
};

[[gnu::noinline]] inline bool has_sound_runs(const Decoded &decoded) noexcept
{
    const Record &record = decoded.record;
    const bool splits_elements = !record.is_atomic() || traits_of(record.reduction).is_pair;
    const std::size_t unit = splits_elements ? 1 : traits_of(record.reduction).size;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < record.run_count; ++i) {
        const Run run = decoded.run(i);
        // Only a pair's size is not a power of two.
        if (run.bytes() == 0 || run.bytes() > record.bytes || (run.length & (unit - 1)) != 0) {
            return false;
        }
        bytes += run.bytes();
    }
    return bytes == record.bytes;
}

inline bool has_sound_opcode(const Record &record) noexcept
{
    switch (record.opcode) {
    case NBX_PUT:
    case NBX_GET: return true;
    case NBX_ACCUMULATE:
    case NBX_GET_ACCUMULATE:
        return is_defined(record.reduction) && (record.bytes == traits_of(record.reduction).size ||
                                                record.bytes % traits_of(record.reduction).size == 0);
    case NBX_COMPARE_AND_SWAP: return record.run_count == 0 && record.bytes <= max_element_size;
    default: return false;
    }
}

// Takes the next record off `body`, unless it is malformed.
inline std::optional<Decoded> decode(Bytes &body) noexcept
{
    if (body.size() < sizeof(Record)) {
        return std::nullopt;
    }
    const auto record = load<Record>(body.data());
    const std::size_t operand_start = sizeof(Record) + record.run_count * sizeof(PackedRun);
    const std::size_t end = operand_start + round_up(record.operand_bytes(), alignment);
    if (end > body.size() || record.bytes == 0 || !has_sound_opcode(record)) {
        return std::nullopt;
    }
    const Decoded decoded{record, body.subspan(sizeof(Record), operand_start - sizeof(Record)),
                          body.subspan(operand_start, record.operand_bytes())};
    if (record.run_count != 0 && !has_sound_runs(decoded)) {
        return std::nullopt;
    }
    body = body.subspan(end);
    return decoded;
}

} // namespace wire
} // namespace nbx::osc
