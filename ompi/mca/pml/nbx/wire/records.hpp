// SPDX-License-Identifier: BSD-3-Clause
// The wire format. A message of common/nbx's transport holds one or more records. Each record is a Prefix,
// whose body depends on the kind, perhaps data, and padding to a multiple of 8 bytes.
#pragma once

#include "ompi/mca/pml/nbx/base/types.h"
#include "opal/mca/common/nbx/shm/heap.hpp"
#include "opal/mca/common/nbx/transport/message.hpp"

inline bool operator==(const nbx_context_id_t &one, const nbx_context_id_t &other) noexcept
{
    return one.base == other.base && one.sub == other.sub;
}

namespace nbx::pml::wire {

// The most data that is copied into one record, and so the upper bound of the parameter max_eager.
inline constexpr std::size_t max_record_data = std::size_t{32} << 10;

// A sender may have sent one receiver this much data for RTSs that have had no answer yet.
inline constexpr std::size_t max_sent_ahead = std::size_t{256} << 10;

// The longest message that a sender finishes with no answer, although it is not eager. A receiver holds at
// most two of that size for each sender, which lets two ranks keep exchanging them.
inline constexpr std::size_t max_unanswered_size = std::size_t{128} << 10;
inline constexpr std::size_t max_unanswered_total = 2 * max_unanswered_size;

// The longest message for a tentative CTS. Its fragments fit a shared-memory queue, and so normally leave
// in one poll. If the queue is full, the progress threads move the rest.
inline constexpr std::size_t max_tentative_size = std::size_t{256} << 10;

// An active message with this much data and a prefix fits one of UCX's segments on RDMA and shared memory.
// UCX would put a longer one together in a buffer of its own, which costs a copy.
inline constexpr std::size_t max_segment_data = 8192;

enum class Kind : std::uint8_t {
    // From the sender
    eager,      // a ShortEnvelope, and all the data
    wide_eager, // a WideEnvelope, and all the data
    rts,        // an Rts (request to send), and all the data if it is eager, or else perhaps a first fragment
    fragment,   // a SendId, and the next part of the data
    cancel,     // a CancelRequest
    address,    // an AddressPart, and the next part of the sender's packed PeerAddress
    credit_request, // a WorkerName
    stall_probe,    // the number of Waiters, and those
    // From the receiver
    credit,        // a Grant
    copy_order,    // a CopyOrder
    tentative_cts, // a TentativeCts
    fin,           // an Answer: the receiver has the data
    cts,           // an Answer (clear to send): the receiver wants the data in fragments
    cts_ucx,       // an Answer: the receiver wants the data by UCX's rendezvous
    cancel_ack,    // an Answer: the receiver has dropped the RTS
    cancel_nack,   // an Answer: a receive had already matched the RTS, so the send goes on
};

class RecordHeader {
public:
    RecordHeader() = default;
    // The size is that of the prefix and the data, without the padding after them.
    RecordHeader(Kind kind, std::size_t size) noexcept
        : bits_{static_cast<std::uint32_t>(size << 8 | static_cast<std::uint8_t>(kind))}
    {
    }

    Kind kind() const noexcept { return static_cast<Kind>(bits_ & 0xff); }
    std::size_t size() const noexcept { return bits_ >> 8; }

private:
    std::uint32_t bits_ = 0;
};

// All of a record but its data. It travels in the header of an active message when UCX takes the data
// straight from the program's buffer.
template <Plain Body>
struct Prefix {
    RecordHeader header;
    Body body;
};

template <Plain Body>
Prefix<Body> prefix_for(Kind kind, const Body &body, std::size_t data_size) noexcept
{
    return {{kind, sizeof(Prefix<Body>) + data_size}, body};
}

struct Envelope {
    nbx_context_id_t context;
    std::int32_t source;
    std::int32_t tag;
};

// An eager record has one of these two instead, so that a short message fits a card's inline receive. Only a
// Session's communicator needs the wide one.
struct ShortEnvelope {
    std::int32_t source;
    std::int32_t tag;
    std::uint32_t context;

    Envelope widened() const noexcept { return {{0, context}, source, tag}; }
};

struct WideEnvelope {
    std::array<std::uint32_t, sizeof(Envelope) / 4> words; // an Envelope, which would need padding before it

    Envelope widened() const noexcept { return std::bit_cast<Envelope>(words); }
};

// Calls `use` with the kind and the body of an eager record.
template <typename Use>
auto with_eager_body(const Envelope &envelope, Use use)
{
    if (envelope.context.base == 0 && envelope.context.sub <= UINT32_MAX) [[likely]] {
        return use(Kind::eager, ShortEnvelope{envelope.source, envelope.tag,
                                              static_cast<std::uint32_t>(envelope.context.sub)});
    }
    return use(Kind::wide_eager, std::bit_cast<WideEnvelope>(envelope));
}

// Names the worker that wrote a record. The record's reader finds the connection by it.
struct WorkerName {
    nbx_process_name_t process;
    std::uint64_t index;

    bool operator==(const WorkerName &) const = default;

    struct Hash {
        std::size_t operator()(const WorkerName &name) const noexcept
        {
            return name.process * 31 + name.index;
        }
    };
};

// Names a send that has an RTS. It also names the record's writer, which in an answer is the receiver.
struct SendId {
    nbx_process_name_t process;
    std::uint64_t number : 56; // counts the sender's RTSs to this receiver, from 1
    std::uint64_t worker : 8;

    WorkerName writer() const noexcept { return {process, worker}; }
    bool operator==(const SendId &) const = default;
    bool operator<(const SendId &other) const noexcept
    {
        if (number != other.number) {
            return number < other.number;
        }
        return process != other.process ? process < other.process : worker < other.worker;
    }
};

// How the data of a message travels. An RTS proposes one, and proto/select.hpp chooses it.
enum class Protocol : std::uint16_t {
    eager,           // in the first record; that is an RTS only for a send that waits for FIN
    cross_memory,    // the receiver copies it from `address` in the sender, and then sends FIN
    ucx,             // by UCX's own rendezvous, which the sender starts along with the RTS
    fragments,       // in fragment records, once the receiver has sent CTS
    eager_fragments, // in fragment records that follow at once; the sender waits for nothing
    mapped,          // as cross_memory, but `address` is a position in the sender's shared heap
    unanswered,      // as eager_fragments, but longer, and its sender may still cancel it
};

constexpr bool is_direct_copy(Protocol protocol) noexcept
{
    return protocol == Protocol::cross_memory || protocol == Protocol::mapped;
}

// Whether the receiver may take fragments instead of a cross-memory copy, just because they are faster.
enum class Offer : std::uint16_t {
    none,
    if_present, // the sender may have left MPI, so only by a tentative CTS
    firm,       // the sender polls until the send has finished
};

struct Rts {
    Envelope envelope;
    SendId send_id;
    std::uint64_t size;
    std::uint64_t address; // 0 unless the buffer is one block of host memory
    Protocol protocol;
    Offer offer = Offer::none;
    std::uint32_t refund = 0; // as in an Answer

    // Whether the sender may cancel it. An unexpected eager record is kept as an Rts with no send id.
    bool is_offered() const noexcept { return send_id.number != 0 && protocol != Protocol::eager_fragments; }
    bool is_eager() const noexcept
    {
        return protocol == Protocol::eager || protocol == Protocol::eager_fragments;
    }
};

struct Answer {
    SendId send_id;
    std::uint64_t refund; // bytes of the reader's unanswered messages that have been matched since the last
};

struct CancelRequest {
    SendId send_id;
    nbx_context_id_t context;
};

// Asks the sender to do a part of a cross-memory copy, which common/nbx's SplitCopy shares out.
struct CopyOrder {
    SendId send_id;
    BlockAddress split_copy;
    std::uint64_t address; // of the receiver's buffer, in the same form as the RTS's
    std::uint64_t bytes;
    std::uint64_t job;
};

// Counts as a CTS if the sender takes the CtsToken before the receiver takes it back.
struct TentativeCts {
    SendId send_id;
    BlockAddress token;
    std::uint64_t number;
};

// A sender tells its address before it first needs an answer, so that the receiver need not ask PMIx.
struct AddressPart {
    WorkerName writer;
    std::uint64_t size; // of the whole address
};
inline constexpr std::size_t max_address_size = std::size_t{1} << 20;

struct Grant {
    WorkerName writer;
    std::uint64_t bytes; // 0 is a refusal, which a grant follows once the receiver has room
};

// A stalled process. A stall probe lists some, each of which waits for the next.
struct Waiter {
    nbx_process_name_t process;
    std::array<char, 32> call; // padded with zeros, unless it is full
};
inline constexpr std::size_t max_waiters = max_record_data / sizeof(Waiter);

// For traces, of a value that the caller has checked.
constexpr const char *name_of(Kind answer) noexcept
{
    return std::array{"FIN", "CTS", "CTS for UCX", "cancel ack",
                      "cancel nack"}[static_cast<std::size_t>(answer) - static_cast<std::size_t>(Kind::fin)];
}

constexpr const char *name_of(Protocol protocol) noexcept
{
    return std::array{"eager", "cross-memory", "UCX", "fragments", "eager fragments", "mapped", "unanswered"}
        [static_cast<std::size_t>(protocol)];
}

constexpr std::size_t padded(std::size_t size) noexcept
{
    return round_up(size, alignof(std::uint64_t));
}
inline constexpr std::size_t max_prefix_size = sizeof(Prefix<Rts>);
static_assert(padded(max_prefix_size + max_record_data) <= message_capacity);

// A record as it came: all in `head`, or with its data in `tail`. The size in its header has been checked.
struct Record {
    Kind kind;
    Bytes head;
    Bytes tail;

    // Calls `use` with the body and the data, unless the record is too short for such a body.
    template <Plain Body, typename Use>
    void read(Use use) const
    {
        constexpr std::size_t size = sizeof(Prefix<Body>);
        if (tail.empty() ? head.size() >= size : head.size() == size) [[likely]] {
            use(load<Prefix<Body>>(head.data()).body, tail.empty() ? head.subspan(size) : tail);
        }
    }
};

// Stops at a record that claims more bytes than the message has left, and at padding.
template <typename Visit>
void for_each_record(Bytes message, Visit visit)
{
    while (message.size() >= sizeof(RecordHeader)) {
        const auto header = load<RecordHeader>(message.data());
        if (header.size() == 0 || padded(header.size()) > message.size()) {
            return;
        }
        visit(Record{header.kind(), message.first(header.size()), {}});
        message = message.subspan(padded(header.size()));
    }
}

} // namespace nbx::pml::wire
