// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/messages.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"

namespace nbx::osc::check {
namespace {

// Other jobs have detectors of their own. To ours they are one object, which may pass on any order.
constexpr Key other_jobs = key_of(Object::other_jobs);

Key envelope_of(const nbx_message_t &message) noexcept
{
    return key_of(message.context, message.tag, 0);
}

} // namespace

void Messages::send(const nbx_message_t &message)
{
    Recording recording{recorder_};
    recording.scan();
    recording.journal().add(nbx_is_in_own_job(message.peer)
                                ? Event{.kind = EventKind::send,
                                        .peer = nbx_rank_in_job(message.peer),
                                        .key = envelope_of(message)}
                                : Event{.kind = EventKind::release, .key = other_jobs});
    recording.journal().settle();
}

// Such a send ends only after its receive was posted.
void Messages::end_synchronous_send(nbx_process_name_t receiver)
{
    Recording recording{recorder_};
    recording.journal().acquire(nbx_is_in_own_job(receiver)
                                    ? key_of(Object::posted_receives, nbx_rank_in_job(receiver))
                                    : other_jobs);
    recording.journal().settle();
}

std::uint64_t Messages::post(const nbx_message_t &wanted, bool from_any, ompi_communicator_t *comm)
{
    Recording recording{recorder_};
    recording.scan();
    recording.journal().release(key_of(Object::posted_receives, nbx_rank_in_job(nbx_own_name())));
    if (!from_any && !nbx_is_in_own_job(wanted.peer)) {
        recording.journal().release(other_jobs);
    }
    recording.journal().settle();
    return postings_.emplace(recording.next_serial(), Posting{wanted, from_any, comm}).first->first;
}

ompi_communicator_t *Messages::communicator_of(std::uint64_t posting)
{
    const Recording recording{recorder_};
    const auto found = postings_.find(posting);
    return found != postings_.end() ? found->second.comm : nullptr;
}

void Messages::match(std::uint64_t posting, const nbx_message_t *message)
{
    Recording recording{recorder_};
    if (postings_.erase(posting) != 0 && message != nullptr) {
        record_arrival(recording, EventKind::receive, *message, posting);
    }
}

void Messages::probe(const nbx_message_t &message, bool takes_message)
{
    Recording recording{recorder_};
    record_arrival(recording, takes_message ? EventKind::receive : EventKind::probe, message, UINT64_MAX);
}

// Receives that were posted earlier, and are not complete, may have taken earlier messages with this
// envelope.
void Messages::record_arrival(Recording &recording, EventKind kind, const nbx_message_t &message,
                              std::uint64_t posting) const
{
    if (!nbx_is_in_own_job(message.peer)) {
        recording.journal().acquire(other_jobs);
        recording.journal().settle();
        return;
    }
    const std::uint64_t skipped =
        std::count_if(postings_.begin(), postings_.lower_bound(posting), [&](const auto &entry) {
            const auto &[wanted, from_any, comm] = entry.second;
            return wanted.context == message.context && (from_any || wanted.peer == message.peer) &&
                   (wanted.tag == MPI_ANY_TAG || wanted.tag == message.tag);
        });
    recording.journal().add({.kind = kind,
                             .peer = nbx_rank_in_job(message.peer),
                             .key = envelope_of(message),
                             .number = skipped});
    recording.journal().settle();
}

} // namespace nbx::osc::check
