// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/window_lock.hpp"

namespace nbx::osc {

bool WindowLock::acquire_among_others(Ticket &ticket) noexcept
{
    if (ticket.type == LockType::guest) {
        return acquire_as_guest(ticket);
    }
    const std::uint64_t releases = releases_.load();
    const bool is_next = writers_between(releases, ticket.earlier_requests) == 0;
    if (!is_next || ticket.type == LockType::shared) {
        return is_next;
    }
    std::uint32_t guests = guests_.load();
    if ((guests & writer_waits) == 0) {
        guests = guests_.fetch_or(writer_waits) | writer_waits;
    }
    return releases == ticket.earlier_requests && guests == writer_waits &&
           guests_.compare_exchange_strong(guests, 0);
}

// A guest is counted before it looks for writers, and a writer has its ticket before it looks for guests, so
// at least one sees the other.
bool WindowLock::acquire_as_guest(Ticket &ticket) noexcept
{
    if (!ticket.is_counted && writers_between(releases_.load(), ticket.earlier_requests) > 0) {
        const auto now = std::chrono::steady_clock::now();
        if (ticket.waiting_since == decltype(now){}) {
            ticket.waiting_since = now;
        }
        if (now - ticket.waiting_since < guests_patience) {
            return false;
        }
    }
    if (!ticket.is_counted) {
        guests_.fetch_add(1);
        ticket.is_counted = true;
    }
    const std::uint64_t releases = releases_.load();
    return writers_between(releases, requests_.load()) == 0 || (guests_.load() & writer_waits) != 0;
}

} // namespace nbx::osc
