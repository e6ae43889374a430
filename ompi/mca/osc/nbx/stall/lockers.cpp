// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/stall/lockers.hpp"

namespace nbx::osc {
namespace {

std::vector<LockRequest> requests_in_order(Window &window)
{
    std::vector<LockRequest> requests;
    for (const NeighbourWords &words : window.neighbour_words()) {
        if (const auto request = words.lock_note.read()) {
            requests.push_back(*request);
        }
    }
    for (const auto &origin : window.contacts()) {
        if (const auto ticket = origin != nullptr ? origin->inbox.ticket() : std::nullopt) {
            requests.push_back({origin->rank, *ticket});
        }
    }
    std::sort(requests.begin(), requests.end(), [](const LockRequest &one, const LockRequest &other) {
        return one.ticket.is_before(other.ticket);
    });
    return requests;
}

} // namespace

void tell_lockers(Window &window, Target &asker)
{
    constexpr std::size_t most = (wire::body_capacity - sizeof(wire::Signal)) / sizeof(wire::Locker);
    std::vector<wire::Locker> lockers;
    for (const auto &[rank, ticket] : requests_in_order(window)) {
        lockers.push_back({rank, static_cast<std::uint16_t>(ticket.type == LockType::exclusive),
                           static_cast<std::uint16_t>(ticket.is_held)});
    }
    lockers.resize(std::min(lockers.size(), most));
    asker.link.signal(wire::Kind::lockers, {}, std::as_bytes(std::span{lockers}));
}

void learn_lockers(Target &target, Bytes list)
{
    std::vector<wire::Locker> &lockers = target.lockers.emplace();
    for (; list.size() >= sizeof(wire::Locker); list = list.subspan(sizeof(wire::Locker))) {
        lockers.push_back(load<wire::Locker>(list.data()));
    }
}

} // namespace nbx::osc
