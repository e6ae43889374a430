// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/base/operation.hpp"
#include "ompi/mca/pml/nbx/wire/records.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <memory>

namespace nbx::pml {

// A message that came before its receive.
struct UnexpectedMessage {
    wire::Rts rts{};
    Blob data;                             // only if the protocol is eager
    UnexpectedMessage *previous = nullptr; // among all of the communicator's
    UnexpectedMessage *next = nullptr;
    UnexpectedMessage *previous_from_source = nullptr;
    UnexpectedMessage *next_from_source = nullptr;
};

using UnexpectedPtr = std::unique_ptr<UnexpectedMessage>;

// The posted receives and the unexpected messages of one communicator. Each source has queues of its own, so
// a search for one rank's message or receive never passes over another's.
class Matcher : Immovable {
public:
    ~Matcher();

    void post(Operation &receive)
    {
        assert(!receive.is_send && !receive.is_posted && !receive.is_finished);
        (receive.rank == NBX_ANY ? posted_for_any_source_ : source(receive.rank).posted).push(receive);
        receive.number = ++receives_posted_;
        receive.is_posted = true;
    }
    void unpost(Operation &receive) noexcept;
    // Unposts and returns the oldest receive that matches the message, if there is one.
    Operation *match(const wire::Envelope &envelope)
    {
        Queue<Operation> &posted = source(envelope.source).posted;
        if (posted.empty() || !posted_for_any_source_.empty() || !matches(posted.front()->tag, envelope.tag))
            [[unlikely]] {
            return search_posted(envelope);
        }
        posted.front()->is_posted = false;
        return posted.pop();
    }

    void keep(UnexpectedPtr message);
    // The oldest unexpected message that matches. The rank and the tag may be NBX_ANY.
    UnexpectedMessage *find(int rank, int tag);
    UnexpectedMessage *find(const wire::SendId &send_id) const noexcept;
    UnexpectedMessage *oldest() const noexcept { return unexpected_.front(); }
    UnexpectedPtr take(UnexpectedMessage &message) noexcept;

private:
    struct Source {
        Queue<Operation> posted;
        Queue<UnexpectedMessage, &UnexpectedMessage::previous_from_source,
              &UnexpectedMessage::next_from_source>
            unexpected;
    };

    Source &source(int rank)
    {
        assert(rank >= 0);
        const auto index = static_cast<std::size_t>(rank);
        return index < sources_.size() && sources_[index] != nullptr ? *sources_[index] : add_source(index);
    }
    Source &add_source(std::size_t index);
    Operation *search_posted(const wire::Envelope &envelope);
    // Open MPI's collectives use negative tags, which MPI_ANY_TAG must not match.
    static bool matches(int wanted_tag, int tag) noexcept
    {
        return wanted_tag == tag || (wanted_tag == NBX_ANY && tag >= 0);
    }

    std::vector<std::unique_ptr<Source>> sources_; // by rank; each is made when it is first needed
    Queue<Operation> posted_for_any_source_;
    Queue<UnexpectedMessage> unexpected_;
    std::uint64_t receives_posted_ = 0;
};

} // namespace nbx::pml
