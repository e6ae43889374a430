// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/lock/ticket_lock.hpp"

#include <algorithm>

namespace nbx::osc {

bool TicketLock::acquire_among_others(Ticket &ticket) noexcept
{
    if (ticket.type == LockType::lock_all) {
        return acquire_for_lock_all(ticket);
    }
    const std::uint64_t releases = releases_.load();
    const bool is_next = writers_between(releases, ticket.earlier_requests) == 0;
    if (!is_next || ticket.type == LockType::shared) {
        return is_next;
    }
    std::uint64_t readers = lock_all_readers_.load();
    if ((readers & writer_waits) == 0) {
        readers = lock_all_readers_.fetch_or(writer_waits) | writer_waits;
    }
    return releases == ticket.earlier_requests && readers % one_phase == writer_waits &&
           lock_all_readers_.compare_exchange_strong(readers, 0);
}

// A lock_all reader is counted before it looks for writers, and a writer has its ticket before it looks for
// such readers, so at least one of the two sees the other.
bool TicketLock::acquire_for_lock_all(Ticket &ticket) noexcept
{
    if (!ticket.is_counted) {
        if (writers_between(releases_.load(), ticket.earlier_requests) > 0 && !may_bypass_writers(ticket)) {
            return false;
        }
        count_reader(ticket);
    }
    const std::uint64_t releases = releases_.load();
    return writers_between(releases, requests_.load()) == 0 || (lock_all_readers_.load() & writer_waits) != 0;
}

// A reader that holds the lock for long keeps the phase from changing. So it does not lengthen the delay of
// the readers that it may itself be waiting for.
bool TicketLock::may_bypass_writers(Ticket &ticket) const noexcept
{
    const auto now = std::chrono::steady_clock::now();
    if (ticket.waiting_since == decltype(now){}) {
        ticket.waiting_since = now;
    }
    const auto phases = static_cast<int>(lock_all_readers_.load() / one_phase);
    return now - ticket.waiting_since >= std::max(phases, 1) * bypass_delay;
}

void TicketLock::count_reader(Ticket &ticket) noexcept
{
    std::uint64_t readers = lock_all_readers_.load();
    std::uint64_t counted = 0;
    do {
        const std::uint64_t in_other_phase = readers / one_reader(readers / one_phase + 1) % one_reader(1);
        counted = (readers & writer_waits) != 0 && in_other_phase == 0 ? readers + one_phase : readers;
        ticket.phase = static_cast<std::uint8_t>(counted / one_phase % 2);
    } while (!lock_all_readers_.compare_exchange_weak(readers, counted + one_reader(ticket.phase)));
    ticket.is_counted = true;
}

} // namespace nbx::osc
