// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/lock/am_lock.hpp"
#include "ompi/mca/osc/nbx/memory/control_block.hpp"
#include "ompi/mca/osc/nbx/memory/exposed_memory.hpp"
#include "ompi/mca/osc/nbx/progress/poller.hpp"

#include <list>

namespace nbx::osc {

// Our part of a window, as origins see it.
struct ExposedPart {
    ExposedMemory memory;
    ControlBlock *control = nullptr;
    bool has_network_atomics = false; // origins may take its locks with UCX's atomics

    // The progress thread cannot copy to or from a device, since only the program's threads have its context.
    bool may_be_served_here(Worker &worker) const noexcept
    {
        return !memory.has_device_memory() || !worker.is_held_by_progress_thread();
    }
};

// One origin's traffic to us: the target's end of the am protocol. While that origin waits for the lock or a
// post, its batches wait here, in order. All of it needs the worker lock.
class Inbox final : public Pollable {
public:
    Inbox(const AmEndpoint &am, ExposedPart &exposed) noexcept
        : am_{am}, exposed_{exposed}, lock_{exposed.control->window_lock}
    {
    }

    void receive(std::uint8_t flags, Bytes records);
    bool is_waiting() const noexcept { return !waiting_.empty(); }
    // Serves the batches whose turn has come. This takes polling, since a local peer unlocks without a
    // message.
    Outcome poll(const Clock::time_point *now) override;

    // Our posts to the origin, and the completes that its batches have brought.
    void expose() noexcept { ++exposures_; }
    std::uint64_t exposures() const noexcept { return exposures_; }
    std::uint64_t completes() const noexcept { return completes_; }
    const std::optional<TicketLock::Ticket> &ticket() const noexcept { return lock_.ticket(); }

private:
    struct Batch {
        std::uint8_t flags;
        Blob records;
    };

    bool may_serve(std::uint8_t flags, Bytes records) noexcept;
    // An origin on the card's side may hold the accumulate lock, and may need our progress to release it. So
    // we must not spin for it in the middle of a batch.
    bool locks_first(Bytes records) const noexcept
    {
        return exposed_.has_network_atomics && !records.empty();
    }
    void serve(std::uint8_t flags, Bytes records);
    // Returns the ack, with what was fetched.
    MessagePtr execute_atomically(Bytes records);

    const AmEndpoint &am_;
    ExposedPart &exposed_;
    LockProxy lock_;
    std::uint64_t exposures_ = 0;
    std::uint64_t completes_ = 0;
    bool is_queued_ = false;   // for the accumulate lock
    bool has_refused_ = false; // since the last ack
    std::uint16_t unacked_ = 0;
    std::list<Batch> waiting_;
};

} // namespace nbx::osc
