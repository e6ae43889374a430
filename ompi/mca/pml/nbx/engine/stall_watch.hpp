// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/engine/stall_report.hpp"

namespace nbx::pml {

// Times the waits of the program's threads, and reports once each that lasts too long. No caller may hold a
// worker lock.
//
// A stalled thread sends a probe to the process that it waits for. If that is stalled too, it adds itself and
// passes the probe on, so a probe that returns has found a cycle. Only a probe from the cycle's lowest
// process gets all the way round, so there is one report.
class StallWatch : Immovable {
public:
    using Clock = std::chrono::steady_clock;
    // Finds a peer, also through PMIx, or returns null.
    using Lookup = std::function<const Peer *(nbx_process_name_t)>;

    struct Stall {
        wire::Waiter self{};
        const Peer *awaited = nullptr;
        Clock::duration probe_gap{};
        Clock::time_point next_probe{};
        bool has_found_cycle = false;
    };
    // One for each wait.
    struct Timer {
        Clock::time_point start{}; // zero until the first check
        std::optional<Stall> stall{};
    };

    StallWatch(const ProgressLoops &loops, const Budget &budget, int stall_seconds, Lookup look_up)
        : loops_{loops}, budget_{budget}, limit_{stall_seconds}, look_up_{std::move(look_up)}
    {
    }

    // For each round of a blocking call's wait.
    void check_blocking(Timer &timer, const Operation &operation);
    // For each call of the progress callback that found nothing to do. Only so do we see a wait for requests.
    void check_idle_poll();

private:
    void check_requests();
    bool has_expired(Timer &timer, Clock::time_point now) const noexcept;
    void report(Timer &timer, std::string call, const StallReport &report, Clock::time_point now);
    void print(const std::string &words);
    void look_for_cycle(Stall &stall, Clock::time_point now);

    const ProgressLoops &loops_;
    const Budget &budget_;
    std::chrono::seconds limit_;
    Lookup look_up_;
    std::mutex mutex_;
    std::string last_printed_;
};

} // namespace nbx::pml
