// SPDX-License-Identifier: BSD-3-Clause
// Matching.
#pragma once

#include "ompi/mca/pml/nbx/operation.hpp"
#include "ompi/mca/pml/nbx/wire.hpp"

#include <memory>

namespace nbx::pml {

class Link;

// A message that came before its receive. One that came whole is an offer with no ticket.
struct Arrival {
    wire::Offer offer{};
    Blob data;
    Arrival *previous = nullptr; // among the communicator's
    Arrival *next = nullptr;
    Arrival *previous_from_source = nullptr;
    Arrival *next_from_source = nullptr;
};

using ArrivalPtr = std::unique_ptr<Arrival>;

// The receives and the messages of one communicator that have not yet met. Each source has queues of its own,
// so a match never passes over another rank's.
class Communicator {
public:
    Communicator(ompi_communicator_t *comm, const nbx_context_id_t &context, int rank,
                 int remote_size) noexcept
        : comm_{comm}, context_{context}, rank_{rank}, remote_size_{remote_size}
    {
    }
    Communicator(const Communicator &) = delete;
    Communicator &operator=(const Communicator &) = delete;
    ~Communicator();

    const nbx_context_id_t &context() const noexcept { return context_; }
    wire::Envelope envelope_for(int tag) const noexcept { return {context_, rank_, tag}; }
    bool has_rank(int rank) const noexcept { return rank >= 0 && rank < remote_size_; }
    nbx_process_name_t process(int rank) const noexcept { return nbx_remote_process(comm_, rank); }
    // Null until the first send.
    Link *&link(int rank) { return member(rank).link; }

    void post(Operation &receive)
    {
        (receive.rank == NBX_ANY ? posted_for_anyone_ : member(receive.rank).posted).push(receive);
        receive.number = ++receives_posted_;
        receive.is_posted = true;
    }
    void unpost(Operation &receive) noexcept;
    // Unposts the oldest receive that the message suits.
    Operation *match(const wire::Envelope &envelope)
    {
        Queue<Operation> &posted = member(envelope.source).posted;
        if (posted.empty() || !posted_for_anyone_.empty() || !suits(posted.front()->tag, envelope.tag))
            [[unlikely]] {
            return search_posted(envelope);
        }
        posted.front()->is_posted = false;
        return posted.pop();
    }

    void keep(ArrivalPtr arrival);
    // The oldest message that suits, with NBX_ANY as a wildcard.
    Arrival *find(int source, int tag);
    Arrival *find(const wire::Ticket &ticket) const noexcept;
    Arrival *oldest() const noexcept { return arrivals_.front(); }
    ArrivalPtr take(Arrival &arrival) noexcept;

private:
    struct Member {
        Queue<Operation> posted;
        Queue<Arrival, &Arrival::previous_from_source, &Arrival::next_from_source> arrivals;
        Link *link = nullptr;
    };

    Member &member(int rank)
    {
        const auto index = static_cast<std::size_t>(rank);
        return index < members_.size() && members_[index] != nullptr ? *members_[index] : add_member(index);
    }
    Member &add_member(std::size_t index);
    Operation *search_posted(const wire::Envelope &envelope);
    // The negative tags are Open MPI's own, for collectives, and no wildcard takes them.
    static bool suits(int wanted_tag, int tag) noexcept
    {
        return wanted_tag == tag || (wanted_tag == NBX_ANY && tag >= 0);
    }

    ompi_communicator_t *comm_;
    nbx_context_id_t context_;
    int rank_;
    int remote_size_;
    std::vector<std::unique_ptr<Member>> members_;
    Queue<Operation> posted_for_anyone_;
    Queue<Arrival> arrivals_;
    std::uint64_t receives_posted_ = 0;
};

} // namespace nbx::pml
