// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/route/link.hpp"
#include "ompi/mca/osc/nbx/sync/control_block.hpp"
#include "ompi/mca/osc/nbx/window/exposed_memory.hpp"

#include <list>

namespace nbx::osc {

// Our part of a window, as origins see it.
struct Home {
    ExposedMemory memory;
    ControlBlock *control = nullptr;

    // Copying to or from a device needs the context that only the program's threads have.
    bool may_be_served_here(Worker &worker) const noexcept
    {
        return !memory.has_device_memory() || !worker.ownership().is_borrowed();
    }
};

// The target's end of the message route from one origin. While that origin waits for the lock or a post, its
// batches wait here.
class Inbox {
public:
    Inbox(const Link &link, Home &home) noexcept : link_{link}, home_{home} {}

    void receive(std::uint8_t flags, Bytes records);
    bool is_waiting() const noexcept { return !waiting_.empty(); }
    // Serves the batches whose turn has come, and returns whether there were any. Nothing announces that
    // turn: a neighbour releases the lock without a message.
    bool resume();

    // Our posts to the origin, and the completes that its batches have brought.
    void expose() noexcept { ++exposures_; }
    std::uint64_t exposures() const noexcept { return exposures_; }
    std::uint64_t completes() const noexcept { return completes_; }
    const std::optional<WindowLock::Ticket> &ticket() const noexcept { return ticket_; }

private:
    struct Batch {
        std::uint8_t flags;
        Blob records;
    };

    bool may_serve(std::uint8_t flags, Bytes records) noexcept;
    void serve(std::uint8_t flags, Bytes records);

    const Link &link_;
    Home &home_;
    std::optional<WindowLock::Ticket> ticket_;
    std::uint64_t exposures_ = 0;
    std::uint64_t completes_ = 0;
    bool has_refused_ = false; // since the last reply
    std::uint16_t unanswered_ = 0;
    std::list<Batch> waiting_;
};

} // namespace nbx::osc
