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
    std::uint64_t completes = 0; // access epochs that origins have ended here, and we have not waited for
};

// The target's end of the message route from one origin. While that origin waits for the lock, its batches
// wait here.
class Inbox {
public:
    Inbox(const Link &link, Home &home) noexcept : link_{link}, home_{home} {}

    void receive(std::uint8_t flags, Bytes records);
    bool is_waiting() const noexcept { return !waiting_.empty(); }
    // Serves the batches whose turn has come, and returns whether there were any. Nothing announces that
    // turn: a neighbour releases the lock without a message.
    bool resume();

private:
    struct Batch {
        std::uint8_t flags;
        Blob records;
    };

    bool may_serve(std::uint8_t flags) noexcept;
    void serve(std::uint8_t flags, Bytes records);

    const Link &link_;
    Home &home_;
    std::optional<TicketLock::Ticket> ticket_;
    std::list<Batch> waiting_;
};

} // namespace nbx::osc
