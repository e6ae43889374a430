// SPDX-License-Identifier: BSD-3-Clause
// What pml/nbx sends. A message is a row of records: a head, a body that suits its kind, and perhaps data.
#pragma once

#include "ompi/mca/pml/nbx/glue/types.h"
#include "opal/mca/common/nbx/arena.hpp"
#include "opal/mca/common/nbx/message.hpp"

inline bool operator==(const nbx_context_id_t &one, const nbx_context_id_t &other) noexcept
{
    return one.base == other.base && one.sub == other.sub;
}

namespace nbx::pml::wire {

// The most data that is copied into a record. A message that is longer is offered.
inline constexpr std::size_t most_data = std::size_t{32} << 10;

// Over TCP, a sender may have this much of its offers' data out before they have been matched.
inline constexpr std::size_t most_ahead = std::size_t{256} << 10;

enum class Kind : std::uint32_t {
    // From the sender
    whole,    // an Envelope and the data
    offer,    // an Offer
    fragment, // a Ticket and the next of the data
    withdraw, // a Withdrawal
    // From the receiver
    done,      // a Ticket
    pull,      // a Ticket: send it in fragments
    help,      // a CopyOrder
    withdrawn, // a Ticket
    too_late,  // a Ticket: it had been matched
};

struct Head {
    Kind kind;
    std::uint32_t size; // of the body and the data, without the padding after them
};

struct Envelope {
    nbx_context_id_t context;
    std::int32_t source;
    std::int32_t tag;
};

// The start of a record that is sent apart from its data.
struct WholeStart {
    Head head;
    Envelope envelope;
};

// Names an offer: who wrote this record, and the number that the sender gave the offer.
struct Ticket {
    nbx_process_name_t writer;
    std::uint64_t id;

    bool operator==(const Ticket &) const = default;
    bool operator<(const Ticket &other) const noexcept
    {
        return id != other.id ? id < other.id : writer < other.writer;
    }
};

struct FragmentStart {
    Head head;
    Ticket ticket;
};

// The best way to an offer's data. The receiver can always pull instead.
enum class Route : std::uint64_t {
    enclosed,     // it follows the offer, whose sender only wants to hear of the match
    cross_memory, // at `address` in the sender
    ucx,          // a rendezvous that the sender has begun
    fragments,
};

struct Offer {
    Envelope envelope;
    Ticket ticket;
    std::uint64_t size;
    Route route;
    std::uint64_t address;

    // False for what stands for a message that came whole.
    bool wants_answer() const noexcept { return ticket.id != 0; }
};

struct Withdrawal {
    Ticket ticket;
    nbx_context_id_t context;
};

// Asks the sender to take part in a split copy.
struct CopyOrder {
    Ticket ticket;
    BlockAddress split_copy;
    std::uint64_t address;
    std::uint64_t bytes;
    std::uint64_t job;
};

constexpr std::size_t record_size(std::size_t body_and_data) noexcept
{
    return sizeof(Head) + round_up(body_and_data, alignof(std::uint64_t));
}
static_assert(record_size(sizeof(Offer) + most_data) <= message_capacity);

// Calls `visit` with each record's kind and an Unpacker for the rest. Stops at a record that is cut short.
template <typename Visit>
void for_each_record(Bytes message, Visit visit)
{
    while (message.size() >= sizeof(Head)) {
        const auto head = load<Head>(message.data());
        if (record_size(head.size) > message.size()) {
            return;
        }
        visit(head.kind, Unpacker{message.subspan(sizeof head, head.size)});
        message = message.subspan(record_size(head.size));
    }
}

} // namespace nbx::pml::wire
