// SPDX-License-Identifier: BSD-3-Clause
// The protocols that move data. Each has a file of its name, and select.cpp chooses among them.
#pragma once

#include "ompi/mca/osc/nbx/proto/origin_state.hpp"

namespace nbx::osc {

// An operation whose arguments, epoch and range have been checked. Issuing it moves the cursors on by
// `bytes`.
struct Transfer {
    nbx_opcode_t opcode = NBX_PUT;
    Reduction reduction{};
    std::uint64_t bytes = 0;
    Cursor target; // offsets in the window
    Cursor source;
    Cursor result;
    const void *compare = nullptr;
    Completion *completion = nullptr;

    // The origin's side of a put or get.
    Cursor &local() noexcept { return opcode == NBX_PUT ? source : result; }
    const Cursor &local() const noexcept { return opcode == NBX_PUT ? source : result; }

    wire::Record record() const noexcept
    {
        return {.opcode = static_cast<std::uint8_t>(opcode), .reduction = reduction};
    }
};

// Starts an operation by the protocol that suits it. `span` is what it touches at the target.
Status issue(OriginState &outgoing, Transfer &transfer, const Span &span);
Status issue_by(Protocol protocol, OriginState &outgoing, Transfer &transfer, const Span &span);

// This alone works without the worker lock. It does nothing, and returns false, if it would have to wait for
// the card.
bool try_issue_by_shm(const PeerInfo &peer, Address mapped_base, Counters &counters, Transfer &transfer,
                      const Span &span);
Status issue_by_shm(OriginState &outgoing, Transfer &transfer, const Span &span);
Status issue_by_cma(OriginState &outgoing, Transfer &transfer, const Span &span);
Status issue_by_am(OriginState &outgoing, Transfer &transfer);
Status issue_by_rma(OriginState &outgoing, Transfer &transfer);
Status issue_by_amo(OriginState &outgoing, Transfer &transfer);
Status issue_by_rmw(OriginState &outgoing, Transfer &transfer);
Status issue_staged(OriginState &outgoing, Transfer &transfer, const Span &span);

// Executes an accumulate or a compare-and-swap whose `target` is memory of this process.
void update_in_place(Transfer &transfer);
// Waits until UCX may access this block, and gives `outgoing.rma` the key for it.
Status open_rma(OriginState &outgoing, const Span &block);
// The fast path of cma: one system call, once the epoch is granted. False if the system forbids it.
bool copy_across_memory(OriginState &outgoing, nbx_opcode_t opcode, Address buffer,
                        const Span &block) noexcept;
// The target's side of a split copy. It may run on the progress thread.
void help_with_copy(const PeerInfo &origin, ExposedMemory &memory, Bytes order) noexcept;

inline void trace_issue(const PeerInfo &peer, Protocol protocol, nbx_opcode_t opcode,
                        std::uint64_t bytes) noexcept
{
    static constexpr std::array protocols{"shm", "cma", "am", "rma", "amo", "rmw", "staged"};
    static constexpr std::array opcodes{"put", "get", "accumulate", "get-accumulate", "compare-and-swap"};
    peer.am.trace(opcodes[opcode], " of ", bytes, " bytes by ",
                  protocols[static_cast<std::size_t>(protocol)]);
}

} // namespace nbx::osc
