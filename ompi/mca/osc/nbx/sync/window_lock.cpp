// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/sync/window_lock.hpp"

#include <algorithm>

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
    std::uint64_t guests = guests_.load();
    if ((guests & writer_waits) == 0) {
        guests = guests_.fetch_or(writer_waits) | writer_waits;
    }
    return releases == ticket.earlier_requests && guests % one_shift == writer_waits &&
           guests_.compare_exchange_strong(guests, 0);
}

// A guest is counted before it looks for writers, and a writer has its ticket before it looks for guests, so
// at least one sees the other.
bool WindowLock::acquire_as_guest(Ticket &ticket) noexcept
{
    if (!ticket.is_counted) {
        if (writers_between(releases_.load(), ticket.earlier_requests) > 0 && !is_out_of_patience(ticket)) {
            return false;
        }
        count_guest(ticket);
    }
    const std::uint64_t releases = releases_.load();
    return writers_between(releases, requests_.load()) == 0 || (guests_.load() & writer_waits) != 0;
}

// One guest that stays for long ends no shift, so it does not slow down those that it may be waiting for.
bool WindowLock::is_out_of_patience(Ticket &ticket) const noexcept
{
    const auto now = std::chrono::steady_clock::now();
    if (ticket.waiting_since == decltype(now){}) {
        ticket.waiting_since = now;
    }
    const auto shifts = static_cast<int>(guests_.load() / one_shift);
    return now - ticket.waiting_since >= std::max(shifts, 1) * guests_patience;
}

void WindowLock::count_guest(Ticket &ticket) noexcept
{
    std::uint64_t guests = guests_.load();
    std::uint64_t counted = 0;
    do {
        const std::uint64_t in_other_shift = guests / one_guest(guests / one_shift + 1) % one_guest(1);
        counted = (guests & writer_waits) != 0 && in_other_shift == 0 ? guests + one_shift : guests;
        ticket.shift = static_cast<std::uint8_t>(counted / one_shift % 2);
    } while (!guests_.compare_exchange_weak(guests, counted + one_guest(ticket.shift)));
    ticket.is_counted = true;
}

} // namespace nbx::osc
