// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/wire/outbox.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"

namespace nbx::osc {
namespace {

// A message to a local target is cheap, so the first few are short: it can start while we write the rest.
constexpr std::uint64_t short_batches = 4;
constexpr std::size_t short_batch_bytes = 1536;

} // namespace

// An ack costs both sides a message. So a full batch, which another is about to follow, mostly asks for none.
bool Outbox::may_go_unacked() const noexcept
{
    constexpr std::uint64_t batches_per_ack = 4;
    const std::uint64_t number = sent_ + 1;
    return flags_ == 0 && last_fetch() != number && number % batches_per_ack != 0 &&
           number - acked_ < max_unacked;
}

bool Outbox::start_batch()
{
    if (batch_ != nullptr) {
        add_flags(may_go_unacked() ? wire::unacked : 0);
        send();
    }
    if (sent_ - acked_ >= max_unacked) {
        return false;
    }
    batch_ = am_.begin();
    const bool is_short = am_.channel().uses_shm_queue() && sent_ - acked_ < short_batches;
    fill_limit_ = is_short ? short_batch_bytes : message_capacity;
    ack_room_ = wire::body_capacity;
    size_when_seen_ = 0;
    return true;
}

void Outbox::expect(const Cursor &result, std::size_t bytes, Completion *completion)
{
    if (const Run run = result.front(); run.length >= bytes) {
        expect(pointer_to(run.address), bytes, completion);
    } else {
        expect({nullptr, std::make_unique<Cursor>(result), completion, bytes, sent_ + 1});
    }
}

// An epoch whose lock request has left already is not continued, so the lock is never held for more than one
// batch of other epochs.
void Outbox::follow_unlock(bool is_exclusive)
{
    if (is_exclusive && flags_ == (wire::exclusive_lock | wire::unlock)) {
        flags_ = wire::exclusive_lock;
    } else if (has_unsent_unlock()) {
        send();
    }
}

void Outbox::send(Bytes tail)
{
    if (batch_ == nullptr && flags_ == 0) {
        return;
    }
    MessagePtr batch = batch_ != nullptr ? std::move(batch_) : am_.begin();
    if ((flags_ & wire::complete) == 0) {
        ++sent_;
    }
    am_.trace("sends batch ", sent_, " of ", batch->size() + tail.size(), " bytes, flags ", Hex{flags_});
    am_.channel().wake_if_computing(); // first, since a thread takes longer to wake than a batch to arrive
    am_.send(std::move(batch), wire::Kind::batch, std::exchange(flags_, 0), tail);
}

bool Outbox::send_if_quiet()
{
    if (batch_ == nullptr || std::exchange(size_when_seen_, batch_->size()) != batch_->size()) {
        return false;
    }
    send();
    return true;
}

void Outbox::receive_ack(const wire::Header &header, Bytes data) noexcept
{
    const std::uint64_t last = acked_ + header.earlier_batches + 1;
    if (last > sent_) {
        return;
    }
    am_.trace("has the ack of batch ", last);
    acked_ = last;
    bool sound = (header.flags & wire::refused) == 0;
    for (; first_fetch_ < fetches_.size() && fetches_[first_fetch_].batch <= acked_; ++first_fetch_) {
        const Fetch &fetch = fetches_[first_fetch_];
        sound = sound && fetch.bytes <= data.size();
        if (sound) {
            if (fetch.blocks != nullptr) {
                scatter(*fetch.blocks, data.data(), fetch.bytes);
            } else {
                copy_bytes(fetch.block, data.data(), fetch.bytes);
            }
            data = data.subspan(fetch.bytes);
        }
        if (fetch.completion != nullptr) {
            --request_parts_;
            finished_.finish_part(*fetch.completion, sound ? MPI_SUCCESS : MPI_ERR_RMA_RANGE);
        }
    }
    refused_ = refused_ || !sound;
    forget_acked_fetches();
}

void Outbox::fail() noexcept
{
    for (; first_fetch_ < fetches_.size(); ++first_fetch_) {
        if (Completion *completion = fetches_[first_fetch_].completion) {
            --request_parts_;
            finished_.finish_part(*completion, MPI_ERR_OTHER);
        }
    }
    forget_acked_fetches();
    discard();
    acked_ = sent_;
}

// Erasing only when half of the fetches are acked keeps the cost for each fetch constant.
void Outbox::forget_acked_fetches() noexcept
{
    if (first_fetch_ != 0 && first_fetch_ * 2 >= fetches_.size()) {
        fetches_.erase(fetches_.begin(), fetches_.begin() + static_cast<std::ptrdiff_t>(first_fetch_));
        first_fetch_ = 0;
    }
}

} // namespace nbx::osc
