// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/progress/pollable.hpp"
#include "ompi/mca/osc/nbx/window/target.hpp"

namespace nbx::osc {

// The one target, of one window, whose epochs have been unlocked without waiting for them.
// sync/deferred_unlock.hpp has the rules. All but is_pending() and `is_allowed` need the worker lock.
class DeferredUnlock final : public Pollable {
public:
    bool is_pending() const noexcept { return target() != nullptr; }
    Target *target() const noexcept { return target_.load(std::memory_order_relaxed); }

    // `complete` is what pml/nbx calls before it next communicates.
    void begin(Target &target, void (*complete)())
    {
        target.outgoing.poller().watch(*this);
        target.outgoing.worker().start_timed_polls(client_id);
        target_.store(&target, std::memory_order_relaxed);
        nbx_set_before_messages(complete);
    }

    void end() noexcept
    {
        if (Target *target = target_.exchange(nullptr)) {
            target->outgoing.poller().unwatch(*this);
            target->outgoing.worker().stop_timed_polls(client_id);
            nbx_set_before_messages(nullptr);
        }
    }

    // The progress thread sends the unlock at its next timed poll, and goes on polling until the ack has
    // come.
    Outcome poll(const Clock::time_point * /*now*/) override
    {
        OriginState &outgoing = target()->outgoing;
        if (outgoing.worker().is_held_by_progress_thread() && outgoing.outbox.has_unsent_unlock()) {
            outgoing.outbox.send();
        }
        if (outgoing.has_unacked_batches()) {
            return {false, Needs::clock};
        }
        outgoing.worker().stop_timed_polls(client_id);
        return {false, Needs::nothing};
    }

    std::atomic<bool> is_allowed{false};
    unsigned completers = 0; // the calls that are waiting for it

private:
    std::atomic<Target *> target_{nullptr};
};

} // namespace nbx::osc
