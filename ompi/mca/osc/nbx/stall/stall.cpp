// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/stall/stall.hpp"

#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/glue/window.h"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {
namespace {

constexpr std::chrono::seconds patience_for_lockers{2};

std::string name_of(const Window &window)
{
    const std::string name = nbx_window_name(window.handle());
    return name.empty() ? "an unnamed window" : text("window \"", name, "\"");
}

std::string rank_and_host(const Window &window, int rank)
{
    return text("rank ", rank, " on ", window.runtime().find_peer(window.card(rank).process)->host_name);
}

// A window can have more ranks than anyone will read.
std::string listed(const std::vector<std::string> &items)
{
    constexpr std::size_t most_named = 8;
    std::string list;
    for (std::size_t i = 0; i < std::min(items.size(), most_named); ++i) {
        list += text(i == 0 ? "" : ", ", items[i]);
    }
    return items.size() > most_named ? text(list, " and ", items.size() - most_named, " more") : list;
}

std::string lockers_that(bool hold, const std::vector<wire::Locker> &lockers)
{
    std::vector<std::string> names;
    for (const wire::Locker &locker : lockers) {
        if ((locker.holds != 0) == hold) {
            names.push_back(text("rank ", locker.rank, locker.exclusive != 0 ? " (exclusive)" : " (shared)"));
        }
    }
    return names.empty() ? "nobody" : listed(names);
}

std::string debt_of(const Window &window, Target &target)
{
    const std::string who = rank_and_host(window, target.rank);
    if (target.owes_post()) {
        return text(who, " to call MPI_Win_post");
    }
    if (target.is_granted()) {
        return text(who, " to answer");
    }
    if (!target.lockers) {
        return text("the lock of ", who, ", which does not answer");
    }
    return text("the lock of ", who, ". Held by: ", lockers_that(true, *target.lockers),
                ". Queued: ", lockers_that(false, *target.lockers));
}

std::string missing_completes(const Window &window)
{
    std::vector<std::string> origins;
    for (const auto &origin : window.contacts()) {
        if (origin != nullptr && origin->owes_complete()) {
            origins.push_back(rank_and_host(window, origin->rank));
        }
    }
    return text(listed(origins), " to call MPI_Win_complete");
}

std::string subject_of(Window &window, Stall::Awaited awaited, int rank)
{
    switch (awaited) {
    case Stall::Awaited::target: return debt_of(window, window.contact(rank));
    case Stall::Awaited::completes: return missing_completes(window);
    default: return text(rank_and_host(window, rank), ", which has not made this call or waits in it too");
    }
}

} // namespace

void Stall::check_clock(const char *call) noexcept
try {
    const std::chrono::seconds limit = window_.engine().stall_limit();
    const Clock::time_point now = Clock::now();
    since_ = since_.value_or(now);
    if (limit.count() <= 0 || now - *since_ < limit || !knows_enough(now)) {
        return;
    }
    is_told_ = true;
    const auto waited = std::chrono::duration_cast<std::chrono::seconds>(now - *since_);
    nbx_print(text("osc/nbx: rank ", window_.rank(), ": ", call, " on ", name_of(window_), " has waited ",
                   waited.count(), " s for ", subject_of(window_, awaited_, rank_), ".")
                  .c_str());
} catch (const std::bad_alloc &) {
    is_told_ = true;
}

// Only a lock's owner knows all who have asked for it.
bool Stall::knows_enough(Clock::time_point now)
{
    if (awaited_ != Awaited::target) {
        return true;
    }
    Target &target = window_.contact(rank_);
    if (target.owes_post() || target.is_granted()) {
        return true;
    }
    if (!asked_) {
        asked_ = now;
        target.lockers.reset();
        target.link.signal(wire::Kind::who_locks);
    }
    return target.lockers || now - *asked_ > patience_for_lockers;
}

} // namespace nbx::osc
