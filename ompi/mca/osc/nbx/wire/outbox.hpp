// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/base/completions.hpp"
#include "ompi/mca/osc/nbx/wire/am_endpoint.hpp"

namespace nbx::osc {

// The origin's end of the am protocol to one target: the batch being filled, and the acks that we wait for.
// The target acks batches in order, so counting them is enough.
class Outbox {
public:
    // Bounds the memory that a slow target ties up on both sides.
    static constexpr std::uint64_t max_unacked = 16;

    Outbox(const AmEndpoint &am, FinishedRequests &finished) noexcept : am_{am}, finished_{finished} {}

    // Whether the open batch has room for `bytes`, and its ack for `fetched_bytes`.
    bool has_room(std::size_t bytes, std::size_t fetched_bytes) const noexcept
    {
        return batch_ != nullptr && batch_->size() + bytes <= fill_limit_ && fetched_bytes <= ack_room_;
    }
    // Sends the open batch and opens another, unless too many are unanswered. A new batch has room for any
    // record.
    bool start_batch();
    std::size_t room() const noexcept { return batch_->room(); }

    // These need room in the open batch.
    std::byte *extend(std::size_t bytes) noexcept { return batch_->extend(bytes); }
    void expect(void *result, std::size_t bytes, Completion *completion)
    {
        expect({static_cast<std::byte *>(result), nullptr, completion, bytes, sent_ + 1});
    }
    void expect(const Cursor &result, std::size_t bytes, Completion *completion);

    // The flags go with the next batch, which has the number returned.
    std::uint64_t add_flags(std::uint8_t flags) noexcept
    {
        flags_ |= flags;
        return sent_ + 1;
    }
    // Before a lock request, since the open batch may end with a deferred unlock. Two exclusive epochs in a
    // row become one, which nobody can tell from their being granted in a row.
    void follow_unlock(bool is_exclusive);
    bool has_unsent_unlock() const noexcept { return (flags_ & wire::unlock) != 0; }

    // Sends the open batch and flags, if any. `tail` ends the batch's last record, and is not copied twice.
    void send(Bytes tail = {});
    // Sends a batch that has stopped growing. The program may never flush it, but poll for its effect.
    bool send_if_quiet();
    void discard() noexcept { batch_.reset(); }
    // Gives up on all acks. Their requests fail, and no late ack reaches the program's buffers.
    void fail() noexcept;

    void receive_ack(const wire::Header &header, Bytes data) noexcept;

    bool has_batch() const noexcept { return batch_ != nullptr; }
    bool has_request() const noexcept { return request_parts_ != 0; }
    std::uint64_t sent() const noexcept { return sent_; }
    std::uint64_t acked() const noexcept { return acked_; }
    // The number of the last batch that fetches something.
    std::uint64_t last_fetch() const noexcept { return fetches_.empty() ? 0 : fetches_.back().batch; }
    bool is_idle() const noexcept { return batch_ == nullptr && flags_ == 0 && acked_ == sent_ && !refused_; }
    // Whether the target has refused a record since we last asked.
    bool has_refusal() const noexcept { return refused_; }
    bool take_refusal() noexcept { return std::exchange(refused_, false); }

private:
    struct Fetch {
        std::byte *block;
        std::unique_ptr<Cursor> blocks; // instead of `block`
        Completion *completion;
        std::size_t bytes;
        std::uint64_t batch;
    };

    void expect(Fetch fetch)
    {
        assert(batch_ != nullptr && fetch.bytes <= ack_room_);
        fetches_.push_back(std::move(fetch));
        ack_room_ -= fetches_.back().bytes;
        if (Completion *completion = fetches_.back().completion) {
            ++completion->unfinished_parts;
            ++request_parts_;
        }
    }
    bool may_go_unacked() const noexcept;
    void forget_acked_fetches() noexcept;

    MessagePtr batch_;
    std::size_t fill_limit_ = 0;
    std::size_t ack_room_ = 0;
    std::uint64_t sent_ = 0;
    std::uint64_t acked_ = 0;
    std::vector<Fetch> fetches_; // a queue that keeps its memory
    std::size_t first_fetch_ = 0;
    std::size_t request_parts_ = 0;
    std::size_t size_when_seen_ = 0;
    std::uint8_t flags_ = 0;
    bool refused_ = false;
    const AmEndpoint &am_;
    FinishedRequests &finished_;
};

} // namespace nbx::osc
