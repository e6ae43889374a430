// SPDX-License-Identifier: BSD-3-Clause
// The wire format. A message of common/nbx's transport holds one or more records. Each record is a header, a
// body whose type depends on the kind, perhaps data, and padding to a multiple of 8 bytes.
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

// Over TCP, a sender may have sent one receiver this much data for RTSs that have had no answer yet.
inline constexpr std::size_t max_sent_ahead = std::size_t{256} << 10;

enum class Kind : std::uint32_t {
    // From the sender
    eager,    // an Envelope, and all the data
    rts,      // an Rts (request to send), and all the data if its protocol is eager
    fragment, // a SendId, and the next part of the data
    cancel,   // a CancelRequest
    // From the receiver
    fin,         // a SendId: the receiver has the data
    cts,         // a SendId (clear to send): the receiver wants the data in fragments
    copy_order,  // a CopyOrder
    cancel_ack,  // a SendId: the receiver has dropped the RTS
    cancel_nack, // a SendId: a receive had already matched the RTS, so the send goes on
};

struct RecordHeader {
    Kind kind;
    std::uint32_t size; // of the body and the data, without the padding after them
};

struct Envelope {
    nbx_context_id_t context;
    std::int32_t source;
    std::int32_t tag;
};

// A prefix is all of a record but its data. It travels in the header of an active message when UCX takes the
// data straight from the program's buffer.
struct EagerPrefix {
    RecordHeader header;
    Envelope envelope;
};

// Names a send that has an RTS. The record's reader finds the connection by `writer`, which in an answer is
// therefore the receiver.
struct SendId {
    nbx_process_name_t writer;
    std::uint64_t number; // counts the sender's RTSs to this receiver, from 1

    bool operator==(const SendId &) const = default;
    bool operator<(const SendId &other) const noexcept
    {
        return number != other.number ? number < other.number : writer < other.writer;
    }
};

struct FragmentPrefix {
    RecordHeader header;
    SendId send_id;
};

// How the data of a message travels. An RTS proposes one, and proto/select.hpp chooses it.
enum class Protocol : std::uint64_t {
    eager,        // in the first record; that is an RTS only for a synchronous send, which waits for FIN
    cross_memory, // the receiver copies it from `address` in the sender, and then sends FIN
    ucx,          // by UCX's own rendezvous, which the sender starts along with the RTS
    fragments,    // in fragment records, once the receiver has sent CTS
};

struct Rts {
    Envelope envelope;
    SendId send_id;
    std::uint64_t size;
    Protocol protocol;
    std::uint64_t address;

    // The receiver keeps an unexpected eager record as an Rts with no send id, which needs no answer.
    bool wants_answer() const noexcept { return send_id.number != 0; }
};

struct CancelRequest {
    SendId send_id;
    nbx_context_id_t context;
};

// Asks the sender to do a part of a cross-memory copy, which common/nbx's SplitCopy shares out.
struct CopyOrder {
    SendId send_id;
    BlockAddress split_copy;
    std::uint64_t address;
    std::uint64_t bytes;
    std::uint64_t job;
};

// For traces, of a value that the caller has checked.
constexpr const char *name_of(Kind kind) noexcept
{
    return std::array{"eager", "RTS",        "fragment",   "cancel",     "FIN",
                      "CTS",   "copy order", "cancel ack", "cancel nack"}[static_cast<std::size_t>(kind)];
}

constexpr const char *name_of(Protocol protocol) noexcept
{
    return std::array{"eager", "cross-memory", "UCX", "fragments"}[static_cast<std::size_t>(protocol)];
}

constexpr std::size_t record_size(std::size_t body_and_data) noexcept
{
    return sizeof(RecordHeader) + round_up(body_and_data, alignof(std::uint64_t));
}
static_assert(record_size(sizeof(Rts) + max_record_data) <= message_capacity);

// Calls `visit` with each record's kind, and an Unpacker for its body and data. Stops at a record that claims
// more bytes than the message has left.
template <typename Visit>
void for_each_record(Bytes message, Visit visit)
{
    while (message.size() >= sizeof(RecordHeader)) {
        const auto header = load<RecordHeader>(message.data());
        if (record_size(header.size) > message.size()) {
            return;
        }
        visit(header.kind, Unpacker{message.subspan(sizeof header, header.size)});
        message = message.subspan(record_size(header.size));
    }
}

} // namespace nbx::pml::wire
