// SPDX-License-Identifier: BSD-3-Clause
// An operation whose arguments, epoch and range have been checked, and the routes that carry it.
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Carrying moves the cursors on by `bytes`.
struct Transfer {
    nbx_verb_t verb = NBX_PUT;
    Reduction reduction{};
    std::uint64_t bytes = 0;
    Cursor target; // offsets in the window
    Cursor source;
    Cursor result;
    const void *compare = nullptr;
    Completion *completion = nullptr;

    wire::Record record() const noexcept
    {
        return {.verb = static_cast<std::uint8_t>(verb), .reduction = reduction};
    }
};

// Loads and stores. It alone needs no ownership.
void carry_mapped(Window &window, Target &target, Transfer &transfer);

Status carry_by_message(Window &window, Target &target, Transfer &transfer);

// For a put or get that lies in one region.
bool suits_rma(Target &target, const Transfer &transfer, const Span &span) noexcept;
Status carry_by_rma(Window &window, Target &target, Transfer &transfer);
// Waits until the rma route may be used on this block, and opens it.
Status open_rma(Window &window, Target &target, const Span &block);

// Whether a window that uses UCX's atomics does so for this operation's type.
bool suits_ucx_atomics(const Transfer &transfer) noexcept;
Status carry_by_ucx_atomics(Window &window, Target &target, Transfer &transfer);

} // namespace nbx::osc
