// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/match/matcher.hpp"

namespace nbx::pml {
namespace {

// A pattern has these bits for the wildcards of a receive.
constexpr unsigned any_source = 1;
constexpr unsigned any_tag = 2;

unsigned pattern_of(const Operation &receive) noexcept
{
    return (receive.rank == NBX_ANY ? any_source : 0) | (receive.tag == NBX_ANY ? any_tag : 0);
}

// The patterns below this number can match the message.
unsigned pattern_count(const wire::Envelope &envelope) noexcept
{
    return envelope.tag >= 0 ? 4 : 2;
}

std::uint64_t key_of(int rank, int tag) noexcept
{
    return std::uint64_t{static_cast<std::uint32_t>(rank)} << 32 | static_cast<std::uint32_t>(tag);
}

// The key of the receives that have this pattern and match the message.
std::uint64_t key_of(const wire::Envelope &envelope, unsigned pattern) noexcept
{
    return key_of((pattern & any_source) != 0 ? NBX_ANY : envelope.source,
                  (pattern & any_tag) != 0 ? NBX_ANY : envelope.tag);
}

} // namespace

Matcher::~Matcher()
{
    while (UnexpectedMessage *message = oldest()) {
        take(*message);
    }
}

void Matcher::unpost(Operation &receive) noexcept
{
    assert(receive.is_posted);
    if (receive.number > last_indexed_receive_) {
        recent_receives_.remove(receive);
    } else {
        indexed_receives_.remove(key_of(receive.rank, receive.tag), receive);
        --indexed_by_pattern_[pattern_of(receive)];
    }
    receive.is_posted = false;
}

Operation *Matcher::oldest_indexed(const wire::Envelope &envelope) const noexcept
{
    Operation *oldest = nullptr;
    for (unsigned pattern = 0; pattern < pattern_count(envelope); ++pattern) {
        Operation *first =
            indexed_by_pattern_[pattern] != 0 ? indexed_receives_.front(key_of(envelope, pattern)) : nullptr;
        if (first != nullptr && (oldest == nullptr || first->number < oldest->number)) {
            oldest = first;
        }
    }
    return oldest;
}

Operation *Matcher::search_posted(const wire::Envelope &envelope)
{
    Operation *found = oldest_indexed(envelope);
    while (found == nullptr && !recent_receives_.empty()) {
        Operation &receive = *recent_receives_.front();
        if (matches(receive.rank, receive.tag, envelope)) {
            found = &receive;
        } else {
            indexed_receives_.push(key_of(receive.rank, receive.tag), *recent_receives_.pop());
            ++indexed_by_pattern_[pattern_of(receive)];
            last_indexed_receive_ = receive.number;
            ++search_steps_;
        }
    }
    if (found != nullptr) {
        unpost(*found);
    }
    return found;
}

void Matcher::keep(UnexpectedPtr message) noexcept
{
    if (first_unindexed_ == nullptr) {
        first_unindexed_ = message.get();
    }
    unexpected_.push(*message.release());
}

void Matcher::add_to_index(UnexpectedMessage &message)
{
    const wire::Envelope &envelope = message.rts.envelope;
    for (unsigned pattern = 0; pattern < pattern_count(envelope); ++pattern) {
        indexed_messages_.push(key_of(envelope, pattern), message.entries[pattern]);
        message.entries[pattern].message = &message;
    }
}

UnexpectedMessage *Matcher::find(int rank, int tag)
{
    if (const UnexpectedMessage::Entry *entry = indexed_messages_.front(key_of(rank, tag))) {
        return entry->message;
    }
    while (first_unindexed_ != nullptr && !matches(rank, tag, first_unindexed_->rts.envelope)) {
        add_to_index(*first_unindexed_);
        first_unindexed_ = first_unindexed_->next;
        ++search_steps_;
    }
    return first_unindexed_;
}

UnexpectedMessage *Matcher::find(const wire::SendId &send_id) const noexcept
{
    return unexpected_.find([&](const UnexpectedMessage &message) { return message.rts.send_id == send_id; });
}

UnexpectedPtr Matcher::take(UnexpectedMessage &message) noexcept
{
    for (unsigned pattern = 0;
         pattern < message.entries.size() && message.entries[pattern].message != nullptr; ++pattern) {
        indexed_messages_.remove(key_of(message.rts.envelope, pattern), message.entries[pattern]);
        message.entries[pattern].message = nullptr;
    }
    if (first_unindexed_ == &message) {
        first_unindexed_ = message.next;
    }
    unexpected_.remove(message);
    return UnexpectedPtr{&message};
}

} // namespace nbx::pml
