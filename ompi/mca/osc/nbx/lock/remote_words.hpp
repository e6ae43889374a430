// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/wire/am_endpoint.hpp"
#include "ompi/mca/osc/nbx/wire/rma_endpoint.hpp"

namespace nbx::osc {

// The 8-byte words of a target's control block, as UCX reaches them. No call waits, and all need the worker
// lock. A failure shows in the worker. A result must stay where it is until has_reached() a later mark().
//
// Operations that are under way together take effect in any order.
class RemoteWords {
public:
    // `needs_atomic_lane` says that other ranks use a card's atomics, against which emulated ones would not
    // be atomic.
    RemoteWords(const AmEndpoint &am, Address control_block, Bytes packed_key, bool needs_atomic_lane,
                FinishedRequests &finished)
        : channel_{am.channel()}, worker_{am.worker()}, needs_atomic_lane_{needs_atomic_lane},
          packed_key_{packed_key.begin(), packed_key.end()}, rma_{am.worker(), control_block, finished}
    {
    }

    // The amount is a constant because UCX may read it after the call has returned.
    template <std::uint64_t amount>
    void fetch_add(Address offset, std::uint64_t &old) noexcept
    {
        fetch_add(offset, constant<amount>, old);
    }
    // It does nothing after a failure, which may have ended a wait for a lock that we must then not release.
    template <std::uint64_t amount>
    void post_add(Address offset) noexcept
    {
        post_add(offset, constant<amount>);
    }
    // For a word that CPUs write. A card's atomic writes even when it adds zero, and could undo their stores.
    void get(Address offset, std::uint64_t &value) noexcept;

    RmaEndpoint::Mark mark() const noexcept { return rma_.mark_local(); }
    RmaEndpoint::Mark start_flush() noexcept { return rma_.start_flush(); }
    // Never true after a failure, which may have left a result unwritten.
    bool has_reached(const RmaEndpoint::Mark &mark) noexcept
    {
        return !worker_.failure() && rma_.has_reached(mark);
    }
    // Whether all that was posted will land with no more progress on our side.
    bool has_sent_all() noexcept;
    std::uint64_t heartbeat() const noexcept { return rma_.heartbeat() + issued_; }
    void abandon() noexcept;

private:
    template <std::uint64_t amount>
    static constexpr std::uint64_t constant = amount;

    void fetch_add(Address offset, const std::uint64_t &amount, std::uint64_t &old) noexcept;
    void post_add(Address offset, const std::uint64_t &amount) noexcept;
    bool open() noexcept;

    Channel &channel_;
    Worker &worker_;
    bool needs_atomic_lane_;
    Blob packed_key_;
    RemoteKey key_;
    RmaEndpoint rma_;
    std::vector<RequestHandle> unsent_;
    std::uint64_t issued_ = 0;
};

// Spaces out the polls of a remote word, so that many waiters leave the target's card time for other work.
class Backoff {
public:
    using Clock = std::chrono::steady_clock;

    void reset() noexcept { since_ = {}; }
    // A poll is put off by an eighth of the time waited so far, which is therefore the most that this adds.
    bool is_due() noexcept
    {
        constexpr std::chrono::microseconds max_delay{100};
        const Clock::time_point now = Clock::now();
        if (since_ == Clock::time_point{}) {
            since_ = last_ = now;
        }
        if (now - last_ < std::min<Clock::duration>(waited() / 8, max_delay)) {
            return false;
        }
        last_ = now;
        return true;
    }
    // Up to the last poll.
    Clock::duration waited() const noexcept
    {
        return since_ == Clock::time_point{} ? Clock::duration{} : last_ - since_;
    }

private:
    Clock::time_point since_;
    Clock::time_point last_;
};

} // namespace nbx::osc
