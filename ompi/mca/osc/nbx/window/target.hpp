// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/proto/inbox.hpp"
#include "ompi/mca/osc/nbx/proto/origin_state.hpp"

namespace nbx::osc {

class Window;

// All that a window keeps for one of its ranks, which may be ourselves. It is made at first contact. The
// lower layers get only the part that they need.
struct Target {
    Target(Window &window, ProtoContext &context, ExposedPart &exposed, PeerInfo peer) noexcept
        : window{window}, info{std::move(peer)}, outgoing{context, info, epoch}, inbox{info.am, exposed}
    {
    }

    // Whether we have posted to it, and it has not completed.
    bool owes_complete() const noexcept
    {
        const LocalPeerWords *words = epoch.its_words_here;
        return inbox.exposures() >
               inbox.completes() + (words != nullptr ? words->completes.load(std::memory_order_acquire) : 0);
    }

    Window &window;
    const PeerInfo info;
    EpochState epoch;
    OriginState outgoing;
    Inbox inbox;
    std::optional<std::vector<wire::Locker>> lockers; // for the report of a stall: who has asked for its lock
};

} // namespace nbx::osc
