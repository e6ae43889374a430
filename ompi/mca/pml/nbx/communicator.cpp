// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/communicator.hpp"

namespace nbx::pml {

Communicator::~Communicator()
{
    while (Arrival *arrival = oldest()) {
        take(*arrival);
    }
}

Communicator::Member &Communicator::add_member(std::size_t index)
{
    members_.resize(std::max(members_.size(), index + 1));
    members_[index] = std::make_unique<Member>();
    return *members_[index];
}

void Communicator::unpost(Operation &receive) noexcept
{
    (receive.rank == NBX_ANY ? posted_for_anyone_ : members_[receive.rank]->posted).remove(receive);
    receive.is_posted = false;
}

Operation *Communicator::search_posted(const wire::Envelope &envelope)
{
    // Both queues are walked together, oldest first, so no receive younger than the match is visited.
    Operation *named = member(envelope.source).posted.front();
    Operation *wild = posted_for_anyone_.front();
    while (named != nullptr || wild != nullptr) {
        Operation *&older =
            wild == nullptr || (named != nullptr && named->number < wild->number) ? named : wild;
        if (suits(older->tag, envelope.tag)) {
            unpost(*older);
            return older;
        }
        older = older->next;
    }
    return nullptr;
}

void Communicator::keep(ArrivalPtr arrival)
{
    member(arrival->offer.envelope.source).arrivals.push(*arrival);
    arrivals_.push(*arrival.release());
}

Arrival *Communicator::find(int source, int tag)
{
    const auto is_wanted = [tag](const Arrival &arrival) { return suits(tag, arrival.offer.envelope.tag); };
    return source == NBX_ANY ? arrivals_.find(is_wanted) : member(source).arrivals.find(is_wanted);
}

Arrival *Communicator::find(const wire::Ticket &ticket) const noexcept
{
    return arrivals_.find([&](const Arrival &arrival) { return arrival.offer.ticket == ticket; });
}

ArrivalPtr Communicator::take(Arrival &arrival) noexcept
{
    members_[arrival.offer.envelope.source]->arrivals.remove(arrival);
    arrivals_.remove(arrival);
    return ArrivalPtr{&arrival};
}

} // namespace nbx::pml
