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

    // The origin's side of a put or get.
    Cursor &local() noexcept { return verb == NBX_PUT ? source : result; }
    const Cursor &local() const noexcept { return verb == NBX_PUT ? source : result; }

    wire::Record record() const noexcept
    {
        return {.verb = static_cast<std::uint8_t>(verb), .reduction = reduction};
    }
};

// Loads and stores. It alone needs no ownership.
void carry_mapped(Window &window, Target &target, Transfer &transfer);

Status carry_by_message(Window &window, Target &target, Transfer &transfer);

// Whether UCX can reach this memory. If not, messages do.
bool has_key_for(Target &target, const Span &span) noexcept;
// For a put or get that lies in one region, and is longer than `largest_batched`.
bool suits_rma(Target &target, const Transfer &transfer, const Span &span,
               std::size_t largest_batched) noexcept;
Status carry_by_rma(Window &window, Target &target, Transfer &transfer);
// Waits until the rma route may be used on this block, and opens it.
Status open_rma(Window &window, Target &target, const Span &block);

// Whether a window that uses UCX's atomics does so for this operation's type.
bool suits_ucx_atomics(const Transfer &transfer) noexcept;
Status carry_by_ucx_atomics(Window &window, Target &target, Transfer &transfer);

// A long contiguous put or get to a neighbour, done at once. `carried` stays false if the system forbids it.
bool suits_split_copy(const Window &window, const Target &target, const Transfer &transfer) noexcept;
Status carry_by_split_copy(Window &window, Target &target, Transfer &transfer, bool &carried);
// A shorter one to a neighbour's private memory, once the epoch is granted. False if the system forbids it.
bool copy_across_memory(Window &window, Target &target, nbx_verb_t verb, Address buffer,
                        const Span &block) noexcept;
// The target's side. May run on the helper thread.
void help_with_copy(Window &window, Target &origin, Bytes order) noexcept;

// Picks among the routes above, for buffers on the host. Needs the ownership unless is_plainly_mapped().
Status carry(Window &window, Target &target, Transfer &transfer, const Span &span);
// The same for buffers that may be on a device.
Status carry_from_anywhere(Window &window, Target &target, Transfer &transfer, const Span &span);

inline bool is_plainly_mapped(const Window &window, const Target &target, std::uint64_t bytes) noexcept
{
    return target.is_mapped && window.maps_purely() &&
           (bytes < target.shortest_split || !window.ownership().biased());
}

} // namespace nbx::osc
