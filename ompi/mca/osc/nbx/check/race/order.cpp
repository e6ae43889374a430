// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/order.hpp"

namespace nbx::osc::check {

void join(Clock &clock, const Clock &other)
{
    clock.resize(std::max(clock.size(), other.size()));
    for (std::size_t rank = 0; rank < other.size(); ++rank) {
        clock[rank] = std::max(clock[rank], other[rank]);
    }
}

Clock Order::horizon() const
{
    Clock lowest = clocks_.front();
    for (const Clock &clock : clocks_) {
        for (std::size_t rank = 0; rank < clock.size(); ++rank) {
            lowest[rank] = std::min(lowest[rank], clock[rank]);
        }
    }
    return lowest;
}

void Order::acquire(Rank rank, Key object)
{
    if (const auto found = objects_.find(object % max_objects); found != objects_.end()) {
        join(clocks_[rank], found->second);
    }
}

void Order::send(Rank from, Rank to, Key envelope)
{
    if (is_unordered_[to]) {
        pass(from, to);
    } else {
        signal(from, to, envelope);
    }
}

void Order::receive(Rank from, Rank to, Key envelope, std::uint64_t skipped, bool consumes)
{
    take({to, from, envelope}, is_unordered_[from] ? UINT64_MAX : skipped, consumes);
}

void Order::stop_pairing(Rank rank)
{
    is_unordered_[rank] = true;
    for (const auto &[id, channel] : channels_) {
        if (std::get<0>(id) == rank) {
            join(clocks_[rank], channel.queued.back());
        }
    }
}

void Order::signal(Rank from, Rank to, Key key)
{
    Channel &channel = channels_[{to, from, key}];
    channel.queued.push_back(clocks_[from]);
    if (channel.queued.size() > max_queued) {
        channel.queued.pop_front();
        ++channel.dropped;
    }
}

// A receive that overtakes others removes the oldest clock and not its own. That leaves them a later one than
// theirs, which their rank has by then anyway.
bool Order::take(const ChannelId &id, std::uint64_t skipped, bool consumes)
{
    const auto found = channels_.find(id);
    if (found == channels_.end()) {
        return false;
    }
    auto &[queued, dropped] = found->second;
    join(clocks_[std::get<0>(id)], queued[std::min<std::uint64_t>(skipped, queued.size() - 1)]);
    if (consumes && dropped != 0) {
        --dropped;
    } else if (consumes) {
        queued.pop_front();
    }
    if (queued.empty()) {
        channels_.erase(found);
    }
    return true;
}

} // namespace nbx::osc::check
