// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/base/operation.hpp"
#include "ompi/mca/pml/nbx/match/keyed_queues.hpp"
#include "ompi/mca/pml/nbx/wire/records.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <memory>

namespace nbx::pml {

struct Account;

// A message that came before its receive.
struct UnexpectedMessage {
    // The message's place in one queue of the Matcher's index.
    struct Entry {
        UnexpectedMessage *message = nullptr;
        Entry *previous = nullptr;
        Entry *next = nullptr;
    };

    wire::Rts rts{};
    Blob data;                             // only if the protocol is eager
    Account *account = nullptr;            // that its memory is charged to
    UnexpectedMessage *previous = nullptr; // among all of the communicator's
    UnexpectedMessage *next = nullptr;
    std::array<Entry, 4>
        entries{}; // one for each pattern of wildcards that matches it, once it is in the index
};

using UnexpectedPtr = std::unique_ptr<UnexpectedMessage>;

// The posted receives and the unexpected messages of one communicator.
//
// Most programs receive in the order of sending, so both are first kept in plain queues. An item that a
// search passes over moves into an index, with a queue for each pair of source and tag. That happens to it
// once, so a search takes constant time on average, also with wildcards.
class Matcher : Immovable {
public:
    ~Matcher();

    void post(Operation &receive) noexcept
    {
        assert(!receive.is_send && !receive.is_posted && !receive.is_finished);
        recent_receives_.push(receive);
        receive.number = ++receives_posted_;
        receive.is_posted = true;
    }
    void unpost(Operation &receive) noexcept;
    // Unposts and returns the oldest receive that matches the message, if there is one.
    Operation *match(const wire::Envelope &envelope)
    {
        Operation *oldest = recent_receives_.front();
        if (oldest == nullptr || !indexed_receives_.empty() || !matches(oldest->rank, oldest->tag, envelope))
            [[unlikely]] {
            return search_posted(envelope);
        }
        oldest->is_posted = false;
        return recent_receives_.pop();
    }

    void keep(UnexpectedPtr message) noexcept;
    // The oldest unexpected message that matches. The rank and the tag may be NBX_ANY.
    UnexpectedMessage *find(int rank, int tag);
    UnexpectedMessage *find(const wire::SendId &send_id) const noexcept;
    // The others follow through `next`.
    UnexpectedMessage *oldest() const noexcept { return unexpected_.front(); }
    UnexpectedPtr take(UnexpectedMessage &message) noexcept;

    template <typename Visit>
    void for_each_posted(Visit visit) const
    {
        indexed_receives_.for_each(visit);
        recent_receives_.for_each(visit);
    }
    // How many items the searches have passed over.
    std::uint64_t search_steps() const noexcept { return search_steps_; }

    // Open MPI's collectives use negative tags, which MPI_ANY_TAG must not match.
    static bool matches(int rank, int tag, const wire::Envelope &envelope) noexcept
    {
        return (rank == envelope.source || rank == NBX_ANY) &&
               (tag == NBX_ANY ? envelope.tag >= 0 : tag == envelope.tag);
    }

private:
    Operation *search_posted(const wire::Envelope &envelope);
    Operation *oldest_indexed(const wire::Envelope &envelope) const noexcept;
    void add_to_index(UnexpectedMessage &message);

    Queue<Operation> recent_receives_;
    KeyedQueues<Operation> indexed_receives_; // all of them older than the recent ones
    std::uint64_t receives_posted_ = 0;
    std::uint64_t last_indexed_receive_ = 0;
    std::array<std::size_t, 4> indexed_by_pattern_{}; // spares the searches for wildcards that are not in use

    Queue<UnexpectedMessage> unexpected_;
    UnexpectedMessage *first_unindexed_ = nullptr;
    KeyedQueues<UnexpectedMessage::Entry> indexed_messages_;
    std::uint64_t search_steps_ = 0;
};

} // namespace nbx::pml
