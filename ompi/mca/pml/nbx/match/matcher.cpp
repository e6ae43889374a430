// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/match/matcher.hpp"

namespace nbx::pml {

Matcher::~Matcher()
{
    while (UnexpectedMessage *message = oldest()) {
        take(*message);
    }
}

Matcher::Source &Matcher::add_source(std::size_t index)
{
    sources_.resize(std::max(sources_.size(), index + 1));
    sources_[index] = std::make_unique<Source>();
    return *sources_[index];
}

void Matcher::unpost(Operation &receive) noexcept
{
    assert(receive.is_posted);
    (receive.rank == NBX_ANY ? posted_for_any_source_ : sources_[receive.rank]->posted).remove(receive);
    receive.is_posted = false;
}

Operation *Matcher::search_posted(const wire::Envelope &envelope)
{
    // Walks the source's receives and those for any source together, in the order in which they were posted.
    Operation *named = source(envelope.source).posted.front();
    Operation *wild = posted_for_any_source_.front();
    while (named != nullptr || wild != nullptr) {
        Operation *&older =
            wild == nullptr || (named != nullptr && named->number < wild->number) ? named : wild;
        if (matches(older->tag, envelope.tag)) {
            unpost(*older);
            return older;
        }
        older = older->next;
    }
    return nullptr;
}

void Matcher::keep(UnexpectedPtr message)
{
    source(message->rts.envelope.source).unexpected.push(*message);
    unexpected_.push(*message.release());
}

UnexpectedMessage *Matcher::find(int rank, int tag)
{
    const auto is_wanted = [tag](const UnexpectedMessage &message) {
        return matches(tag, message.rts.envelope.tag);
    };
    return rank == NBX_ANY ? unexpected_.find(is_wanted) : source(rank).unexpected.find(is_wanted);
}

UnexpectedMessage *Matcher::find(const wire::SendId &send_id) const noexcept
{
    return unexpected_.find([&](const UnexpectedMessage &message) { return message.rts.send_id == send_id; });
}

UnexpectedPtr Matcher::take(UnexpectedMessage &message) noexcept
{
    sources_[message.rts.envelope.source]->unexpected.remove(message);
    unexpected_.remove(message);
    return UnexpectedPtr{&message};
}

} // namespace nbx::pml
