// SPDX-License-Identifier: BSD-3-Clause
// What happened before what, kept with a vector clock for each rank.
#pragma once

#include "ompi/mca/osc/nbx/check/race/events.hpp"

#include <deque>
#include <map>
#include <unordered_map>

namespace nbx::osc::check {

// A rank's count of its own steps, from 1.
using Time = std::uint64_t;
// For each rank, its latest step that happened before now. An empty clock is all zeros.
using Clock = std::vector<Time>;

void join(Clock &clock, const Clock &other);

class Order {
public:
    explicit Order(std::size_t ranks) : clocks_(ranks, Clock(ranks)), is_unordered_(ranks) {}

    const Clock &clock_of(Rank rank) const noexcept { return clocks_[rank]; }
    Time tick(Rank rank) noexcept { return ++clocks_[rank][rank]; }
    // What all ranks know.
    Clock horizon() const;

    void release(Rank rank, Key object) { join(objects_[object % max_objects], clocks_[rank]); }
    void acquire(Rank rank, Key object);
    void pass(Rank from, Rank to) { join(clocks_[to], clocks_[from]); }

    // MPI delivers the messages that have one envelope in order, so the nth receive has the nth send.
    void send(Rank from, Rank to, Key envelope);
    void receive(Rank from, Rank to, Key envelope, std::uint64_t skipped, bool consumes);
    // For a rank with threads or a cancelled send. From now on, a message to or from it orders all it might.
    void stop_pairing(Rank rank);

    // The same for posts and completes, which can always be paired.
    void signal(Rank from, Rank to, Key key);
    bool take_signal(Rank from, Rank to, Key key) { return take({to, from, key}, 0, true); }

private:
    static constexpr Key max_objects = 65521;
    static constexpr std::size_t max_queued = 1024;

    using ChannelId = std::tuple<Rank, Rank, Key>; // to, from, envelope
    struct Channel {
        std::deque<Clock> queued;
        std::uint64_t dropped = 0; // messages before those, which take the oldest clock that is left
    };

    bool take(const ChannelId &id, std::uint64_t skipped, bool consumes);

    std::vector<Clock> clocks_;
    std::vector<bool> is_unordered_;
    std::unordered_map<Key, Clock> objects_;
    std::map<ChannelId, Channel> channels_;
};

} // namespace nbx::osc::check
