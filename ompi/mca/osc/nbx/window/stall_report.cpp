// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/window/stall_report.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"

#include <algorithm>

namespace nbx::osc {
namespace {

constexpr std::chrono::seconds lockers_timeout{2};
constexpr std::size_t max_named = 8; // a window can have more ranks than anyone will read

std::string name_of(const Window &window)
{
    const std::string name = nbx_window_name(window.handle());
    return name.empty() ? "an unnamed window" : text("window \"", name, "\"");
}

std::string rank_and_host(const Window &window, int rank)
{
    return text("rank ", rank, " on ", window.runtime().find_peer(window.entry(rank).process)->host_name);
}

std::string lockers_that(bool hold, const std::vector<wire::Locker> &lockers)
{
    std::vector<std::string> names;
    for (const wire::Locker &locker : lockers) {
        if ((locker.holds != 0) == hold) {
            names.push_back(text("rank ", locker.rank, locker.exclusive != 0 ? " (exclusive)" : " (shared)"));
        }
    }
    return names.empty() ? "nobody" : name_some(names, max_named);
}

std::string debt_of(const Window &window, Target &target)
{
    const std::string who = rank_and_host(window, target.info.rank);
    if (target.epoch.owes_post()) {
        return text(who, " to call MPI_Win_post");
    }
    if (target.epoch.poll_grant()) {
        return text(who, " to answer");
    }
    // A ticket of the network lock leaves no name.
    if (window.has_network_atomics()) {
        return text("the lock of ", who);
    }
    if (!target.lockers) {
        return text("the lock of ", who, ", which does not answer");
    }
    return text("the lock of ", who, ". Held by: ", lockers_that(true, *target.lockers),
                ". Queued: ", lockers_that(false, *target.lockers));
}

std::string missing_completes(const Window &window)
{
    std::vector<int> ranks;
    for (const auto &origin : window.contacts()) {
        if (origin->owes_complete()) {
            ranks.push_back(origin->info.rank);
        }
    }
    std::sort(ranks.begin(), ranks.end());
    std::vector<std::string> origins(ranks.size());
    std::transform(ranks.begin(), ranks.end(), origins.begin(),
                   [&](int rank) { return rank_and_host(window, rank); });
    return text(name_some(origins, max_named), " to call MPI_Win_complete");
}

std::string subject_of(Window &window, Awaited awaited, int rank)
{
    switch (awaited) {
    case Awaited::target: return debt_of(window, window.contact(rank));
    case Awaited::completes: return missing_completes(window);
    default: return text(rank_and_host(window, rank), ", which has not made this call or waits in it too");
    }
}

std::vector<RankTicket> requests_in_order(Window &window)
{
    std::vector<RankTicket> requests;
    for (const LocalPeerWords &words : window.local_peer_words()) {
        if (const auto request = words.lock_note.read()) {
            requests.push_back(*request);
        }
    }
    for (const auto &origin : window.contacts()) {
        if (const auto ticket = origin->inbox.ticket()) {
            requests.push_back({origin->info.rank, *ticket});
        }
    }
    std::sort(requests.begin(), requests.end(), [](const RankTicket &one, const RankTicket &other) {
        return one.ticket.is_before(other.ticket);
    });
    return requests;
}

} // namespace

void send_lockers(Window &window, Target &asker)
{
    constexpr std::size_t limit = (wire::body_capacity - sizeof(wire::Signal)) / sizeof(wire::Locker);
    std::vector<wire::Locker> lockers;
    for (const auto &[rank, ticket] : requests_in_order(window)) {
        lockers.push_back({rank, static_cast<std::uint16_t>(ticket.type == LockType::exclusive),
                           static_cast<std::uint16_t>(ticket.is_held)});
    }
    lockers.resize(std::min(lockers.size(), limit));
    asker.info.am.signal(wire::Kind::lockers, {}, std::as_bytes(std::span{lockers}));
}

void learn_lockers(Target &target, Bytes list)
{
    std::vector<wire::Locker> &lockers = target.lockers.emplace();
    for (; list.size() >= sizeof(wire::Locker); list = list.subspan(sizeof(wire::Locker))) {
        lockers.push_back(load<wire::Locker>(list.data()));
    }
}

bool Window::try_report(const StalledWait &wait)
{
    // Only the rank that owns a lock knows all who have asked for it.
    if (Target *target = wait.awaited == Awaited::target ? &contact(wait.rank) : nullptr;
        target != nullptr && !has_network_atomics() && !target->epoch.owes_post() &&
        !target->epoch.poll_grant()) {
        if (wait.since_first_try == Clock::duration::zero()) {
            target->lockers.reset();
            target->info.am.signal(wire::Kind::who_locks);
        }
        if (!target->lockers && wait.since_first_try <= lockers_timeout) {
            return false;
        }
    }
    nbx_print(text("osc/nbx: rank ", rank(), ": ", wait.call, " on ", name_of(*this), " has waited ",
                   std::chrono::duration_cast<std::chrono::seconds>(wait.waited).count(), " s for ",
                   subject_of(*this, wait.awaited, wait.rank), ".")
                  .c_str());
    return true;
}

} // namespace nbx::osc
