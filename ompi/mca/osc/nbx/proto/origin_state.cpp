// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/proto/origin_state.hpp"

namespace nbx::osc {

NetworkState::NetworkState(const OriginState &outgoing, Address control_block, Bytes packed_key,
                           bool is_forced)
    : words{outgoing.peer.am, control_block, packed_key,
            outgoing.context.runtime.context().has_native_atomics(), outgoing.poller().finished_requests()},
      is_forced{is_forced}
{
}

OriginState::OriginState(ProtoContext &context, const PeerInfo &peer, EpochState &epoch) noexcept
    : context{context}, peer{peer}, epoch{epoch}, region_in_use{peer.extent},
      rma{worker(), peer.remote_base, poller().finished_requests()}, outbox{peer.am,
                                                                            poller().finished_requests()}
{
}

std::optional<MappedMemory> OriginState::mapping_of(const Span &span) noexcept
{
    if (peer.is_mapped()) {
        return MappedMemory{peer.mapped_base};
    }
    const RemoteRegion *region = peer.control != nullptr ? regions.find(span.start) : nullptr;
    if (region == nullptr || region->mapping == nullptr || !region->contains(span) || !epoch.poll_grant()) {
        return std::nullopt;
    }
    return MappedMemory{address_of(region->mapping.get()) - region->start, region->mapping};
}

void OriginState::use_region(const Span &region) noexcept
{
    if (region.start != region_in_use.start || region.size != region_in_use.size) {
        region_in_use = region;
        const RemoteRegion *known = region.size != 0 ? regions.find(region.start) : nullptr;
        region_mapping = known != nullptr ? known->mapping.get() : nullptr;
        rma.close();
    }
}

void OriginState::forget_region(Address start)
{
    use_region({});
    rma.close();
    regions.forget(start);
    poller().watch(*this); // to destroy the key
}

bool OriginState::start_batch()
{
    poller().watch(*this);
    note_unflushed();
    return outbox.start_batch();
}

// Whatever went into a batch has been copied, so only fetches are left to wait for.
OriginState::Mark OriginState::mark_local()
{
    if (outbox.last_fetch() > outbox.sent()) {
        outbox.send();
    }
    return {rma.mark_local(), outbox.last_fetch()};
}

OriginState::Mark OriginState::start_flush()
{
    peer.am.trace("flushes");
    outbox.send();
    return {rma.start_flush(), outbox.sent()};
}

void OriginState::ping()
{
    if (network != nullptr && !network->is_forced && network->activity.start_ping(Clock::now())) {
        peer.am.signal(wire::Kind::ping);
    }
}

Status OriginState::wait_for_grant()
{
    if (epoch.poll_grant()) {
        return {};
    }
    peer.am.trace("waits for the ", epoch.lock->is_requested() ? "lock" : "post");
    counters().add(Counter::lock_waits, epoch.lock->is_requested() ? 1 : 0);
    epoch.lock->send_request();
    return wait([this] { return epoch.poll_grant(); });
}

Pollable::Outcome OriginState::poll(const Clock::time_point *now)
{
    if (rma.is_busy()) {
        worker().expect_ucx_traffic();
    } else if (regions.has_retired_keys()) {
        regions.destroy_retired_keys();
    }
    const bool has_sent = outbox.send_if_quiet();
    if (!awaits_target() && !outbox.has_batch() && !epoch.owes_post()) {
        wakeup_timer_.reset();
        stall_.reset();
        return {has_sent, Needs::nothing};
    }
    if (outbox.acked() != outbox.sent() || lookups.received != lookups.expected) {
        peer.am.channel().wake_if_computing();
    }
    if (now != nullptr) {
        wake_if_overdue(*now);
    }
    return {has_sent, outbox.has_batch() ? Needs::every_poll : Needs::clock};
}

std::uint64_t OriginState::heartbeat() const noexcept
{
    return outbox.acked() + rma.heartbeat() + epoch.posts_received() + lookups.received +
           revocations.received + (network != nullptr ? network->words.heartbeat() : 0);
}

void OriginState::wake_if_overdue(Clock::time_point now)
{
    Channel &channel = peer.am.channel();
    if (!awaits_target()) {
        wakeup_timer_.reset();
    } else if (channel.peer().name == worker().id().process) {
        return;
    } else if (wakeup_timer_.is_due(now, heartbeat(), rma.bytes_under_way())) {
        peer.am.trace("wakes the progress thread");
        channel.wake(now, wakeup_timer_.delay() / 2, wakeup_timer_.silence(now));
    } else if (channel.uses_shm_queue() && outbox.sent() == outbox.acked() + 1 &&
               wakeup_timer_.silence(now) > WakeupTimer::local_delay && poller().may_wake_early(now)) {
        channel.wake_local_peer();
    }
}

// Reports two stalls that happen outside our calls: MPI_Wait on one of our requests, and a post that is still
// missing after MPI_Win_complete has returned.
void OriginState::check_stall() noexcept
{
    const bool owes_request = outbox.has_request() || rma.has_request();
    if (waiters_ != 0 || !(epoch.owes_post() || owes_request)) {
        stall_.reset();
        return;
    }
    if (const std::uint64_t beat = heartbeat(); std::exchange(heartbeat_at_stall_, beat) != beat || !stall_) {
        stall_.emplace(context.stall_reporter, Awaited::target, peer.rank);
    }
    stall_->check(owes_request ? "a request" : "MPI_Win_start", poller().parameters().stall_seconds);
}

void OriginState::abandon() noexcept
{
    poller().unwatch(*this);
    outbox.discard();
    if (network != nullptr) {
        network->words.abandon();
    }
    if (rma.is_busy()) {
        regions.leak_keys();
    }
    regions = {};
}

} // namespace nbx::osc
