// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/start/route_summary.hpp"

#include "ompi/mca/osc/nbx/glue/start_up.h"
#include "opal/mca/common/nbx/wording.hpp"

#include <map>

namespace nbx::osc {
namespace {

// Foretells Window::first_contact, which must not run here: it would map memory that may never be used.
const char *routes_to(const Window &window, int rank, const Peer &peer, bool shortcuts) noexcept
{
    if (!shortcuts || window.card(rank).may_be_device) {
        return "rma and messages through UCX";
    }
    const bool is_ours =
        window.flavor() == MPI_WIN_FLAVOR_ALLOCATE || window.flavor() == MPI_WIN_FLAVOR_SHARED;
    if (rank == window.rank() || (is_ours && peer.is_neighbour())) {
        return "mapped";
    }
    if (peer.is_neighbour()) {
        return "messages by mailbox, and split copies or rma for large transfers";
    }
    return window.runtime().self().native_rma && peer.native_rma
               ? "rma by the network card, and messages through UCX"
               : "messages through UCX, and rma for large transfers";
}

} // namespace

std::string describe_routes(const Window &window, const Comm &comm, bool shortcuts)
{
    std::map<std::string_view, std::vector<int>> ranks_by_routes;
    for (int rank = 0; rank < comm.size(); ++rank) {
        const Peer &peer = *window.runtime().find_peer(comm.process(rank));
        ranks_by_routes[routes_to(window, rank, peer, shortcuts)].push_back(rank);
    }
    std::string line =
        text("osc/nbx: rank ", window.rank(), ": routes of ", nbx_creating_call(window.flavor()), ": ");
    for (const auto &[routes, ranks] : ranks_by_routes) {
        line += text("to ", name_ranks(ranks), ": ", routes, "; ");
    }
    return line + (window.uses_ucx_atomics() ? "atomics by UCX" : "atomics under the target's lock");
}

} // namespace nbx::osc
