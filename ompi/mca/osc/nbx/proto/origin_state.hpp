// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/memory/exposed_memory.hpp"
#include "ompi/mca/osc/nbx/memory/remote_regions.hpp"
#include "ompi/mca/osc/nbx/progress/poller.hpp"
#include "ompi/mca/osc/nbx/proto/epoch_state.hpp"
#include "ompi/mca/osc/nbx/proto/peer_info.hpp"
#include "ompi/mca/osc/nbx/proto/target_activity.hpp"
#include "ompi/mca/osc/nbx/wire/outbox.hpp"
#include "ompi/mca/osc/nbx/wire/rma_endpoint.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

namespace nbx::osc {

// What the protocols need of a window.
struct ProtoContext {
    Poller &poller;
    Runtime &runtime;
    StallReporter &stall_reporter;
    SplitCopy &split_copy; // in our control block
    bool has_accelerator;
    std::vector<OriginState *> unflushed{}; // those that may have unfinished operations
    std::atomic<bool> flush_has_work{
        false}; // there are some, or a failure to report; read without the worker lock
};

// What we keep for a target in a window with network atomics.
struct NetworkState {
    NetworkState(const OriginState &outgoing, Address control_block, Bytes packed_key, bool is_forced);

    RemoteWords words;
    bool is_forced; // osc_nbx_remote_atomics is network
    TargetActivity activity{};

    // The card's side of the accumulate lock, which one thread uses at a time. UCX writes to the first three.
    std::uint64_t ticket = 0;
    std::uint64_t releases = 0;
    std::uint64_t cpu_state = 0;
    std::optional<std::uint64_t> released_up_to{}; // by us, though that release may still be on its way
    bool is_accumulating = false;
};

// Where we can load and store a target's memory: at `base` plus the offset in the window.
struct MappedMemory {
    Address base = 0;
    SharedBytes owner{}; // of an attached region's mapping
};

// Our traffic to one rank of a window, through one worker. All of it needs that worker's lock.
class OriginState final : public Pollable {
public:
    // The moment up to which a flush waits.
    struct Mark {
        RmaEndpoint::Mark rma;
        std::uint64_t batch = 0;
    };

    OriginState(ProtoContext &context, const PeerInfo &peer, EpochState &epoch) noexcept;

    Poller &poller() const noexcept { return context.poller; }
    Worker &worker() const noexcept { return peer.am.worker(); }
    Counters &counters() const noexcept { return context.poller.counters(); }

    // An attached region counts only once the epoch is granted, since until then the target may replace it.
    std::optional<MappedMemory> mapping_of(const Span &span) noexcept;

    void use_region(const Span &region) noexcept;
    void forget_region(Address start);

    [[gnu::always_inline]] void note_unflushed() noexcept
    {
        assert(worker().is_locked());
        if (!is_listed_unflushed) [[unlikely]] {
            is_listed_unflushed = true;
            context.flush_has_work.store(true, std::memory_order_relaxed);
            context.unflushed.push_back(this); // has had the capacity since first contact
        }
    }
    // Makes sure that the open batch has this room, unless the target is too far behind.
    bool make_room(std::size_t bytes, std::size_t fetched_bytes)
    {
        return outbox.has_room(bytes, fetched_bytes) || start_batch();
    }
    void receive_ack(const wire::Header &header, Bytes fetched) noexcept
    {
        const bool is_from_progress_thread = (header.flags & wire::from_progress_thread) != 0;
        peer.am.channel().note_answer(is_from_progress_thread);
        if (is_from_progress_thread && network != nullptr) {
            network->activity.note_wakeup();
        }
        outbox.receive_ack(header, fetched);
    }

    Mark mark_local();
    Mark start_flush();
    bool has_reached(const Mark &mark) noexcept
    {
        return outbox.acked() >= mark.batch && rma.has_reached(mark.rma);
    }
    bool has_unacked_batches() const noexcept
    {
        return outbox.has_batch() || outbox.acked() != outbox.sent();
    }
    // Whether to spare the target's CPU what the card can do.
    bool prefers_card() const noexcept
    {
        return network != nullptr &&
               (network->is_forced || (network->activity.is_computing() && !has_unacked_batches()));
    }
    // Finds out, without waking it, whether the target is in MPI.
    void ping();
    bool is_idle() const noexcept { return outbox.is_idle() && rma.is_idle(); }

    // Waits for something that the target has to do, and wakes its progress thread if that is slow to come.
    template <typename Done>
    Status wait(Done done)
    {
        poller().watch(*this);
        ++waiters_;
        Status status = poller().wait({context.stall_reporter, Awaited::target, peer.rank}, done);
        --waiters_;
        if (!awaits_target()) {
            wakeup_timer_.reset();
        }
        return status;
    }
    // For a message or an unlock that must reach the target even if we now leave MPI.
    Status wait_until_sent()
    {
        const auto is_sent = [this] {
            return peer.am.channel().drained() && (network == nullptr || network->words.has_sent_all());
        };
        return is_sent() ? Status{} : wait(is_sent);
    }
    // Waits for the lock or post of the access epoch. Every protocol but am must call this first; the target
    // holds early batches back itself.
    Status wait_for_grant();

    Outcome poll(const Clock::time_point *now) override;
    void check_stall() noexcept override;
    void fail() noexcept override { outbox.fail(); }
    // Lets go of everything that belongs to the worker.
    void abandon() noexcept;

    ProtoContext &context;
    const PeerInfo &peer;
    EpochState &epoch;
    Span region_in_use;                  // the one that the fast paths may access, and whose key `rma` has
    std::byte *region_mapping = nullptr; // of that region, if it is an attached one that we have mapped
    bool is_listed_unflushed = false;
    bool is_cma_refused = false;
    RmaEndpoint rma;
    Outbox outbox;
    std::optional<Reduction> posted_atomics; // the kind of those not yet flushed
    RemoteRegions regions;
    SignalCount lookups;
    SignalCount revocations;
    std::unique_ptr<NetworkState> network;

private:
    bool start_batch();
    bool awaits_target() const noexcept
    {
        return waiters_ != 0 || outbox.acked() != outbox.sent() || rma.is_busy();
    }
    // Changes whenever the target has done something for us.
    std::uint64_t heartbeat() const noexcept;
    void wake_if_overdue(Clock::time_point now);

    unsigned waiters_ = 0;
    WakeupTimer wakeup_timer_;
    std::optional<Stall> stall_;
    std::uint64_t heartbeat_at_stall_ = 0;
};

} // namespace nbx::osc
