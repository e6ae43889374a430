// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/target.hpp"

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

Target::Target(Window &window, int rank, const Link &link) noexcept
    : region_in_use{0, window.card(rank).size}, disp_unit{window.card(rank).disp_unit}, rank{rank},
      rma{link.worker(), window.card(rank).base, window.engine().finished_requests()}, link{link},
      outbox{this->link, window.engine().finished_requests()}, inbox{this->link, window.home()}, window{
                                                                                                     window}
{
}

void Target::use_region(const Span &region) noexcept
{
    if (region.start != region_in_use.start || region.size != region_in_use.size) {
        region_in_use = region;
        rma.close();
    }
}

void Target::forget_region(Address start)
{
    if (!is_mapped) {
        use_region({});
    }
    rma.close();
    regions.forget(start);
}

void Target::claim_lock_by_message(LockType type) noexcept
{
    const auto flag = static_cast<std::uint8_t>(static_cast<int>(type) + 1);
    static_assert(static_cast<int>(LockType::guest) + 1 == wire::lock_type);
    claim = {Claim::Kind::by_message, {0, type}, outbox.add_flags(flag)};
}

// Whatever went into a batch has been copied, so only fetches are left to wait for.
Target::Mark Target::mark_local()
{
    if (outbox.last_fetch() > outbox.sent()) {
        outbox.ship();
    }
    return {rma.mark_local(), outbox.last_fetch()};
}

Target::Mark Target::start_flush()
{
    outbox.ship();
    return {rma.start_flush(), outbox.sent()};
}

bool Target::advance()
{
    if (rma.is_busy()) {
        link.worker().expect_ucx_traffic();
    } else if (regions.has_retired_keys()) {
        regions.destroy_retired_keys();
    }
    const bool shipped = outbox.ship_if_quiet();
    return (inbox.is_waiting() && inbox.resume()) || shipped;
}

std::uint64_t Target::heartbeat() const noexcept
{
    return outbox.answered() + rma.heartbeat() + posts_received() + lookups.received + revocations.received;
}

void Target::ring_if_overdue(Clock::time_point now)
{
    if (waiters == 0 && outbox.answered() == outbox.sent() && !rma.is_busy()) {
        alarm.reset();
        return;
    }
    if (alarm.is_due(now, heartbeat(), rma.bytes_under_way()) &&
        link.channel().peer().name != link.worker().id().process) {
        link.channel().ring(now, alarm.delay() / 2);
    }
}

bool Target::needs_watching() const noexcept
{
    return waiters != 0 || outbox.has_batch() || outbox.answered() != outbox.sent() || rma.is_busy() ||
           inbox.is_waiting() || regions.has_retired_keys() || owes_post();
}

void Target::abandon() noexcept
{
    outbox.discard();
    if (rma.is_busy()) {
        regions.leak_keys();
    }
    regions = {};
}

} // namespace nbx::osc
