// SPDX-License-Identifier: BSD-3-Clause
// Notes for the job's summary how peers are reached.
#include "opal/mca/common/nbx/config/fabric.hpp"
#include "opal/mca/common/nbx/report/summary.h"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

#include <algorithm>
#include <filesystem>

namespace nbx {
namespace {

// Empty if TCP is the best that these two hosts have.
std::string unused_fabric(const PeerAddress &self, const PeerAddress &peer)
{
    if (self.native_rma != peer.native_rma) {
        return text("UCX has no RDMA on ", self.native_rma ? peer.host_name : self.host_name);
    }
    if (const std::string fabric = foreign_fabric(); !fabric.empty()) {
        return "UCX does not drive " + fabric;
    }
    std::error_code absent;
    const std::filesystem::directory_iterator device{"/sys/class/infiniband", absent};
    return device != end(device) ? "UCX does not use " + device->path().filename().string() : "";
}

void note_network(std::span<const Transport> ours, const PeerAddress &self, const PeerAddress &peer)
{
    std::vector<Transport> common;
    std::copy_if(ours.begin(), ours.end(), std::back_inserter(common), [&](const Transport &transport) {
        return transport.is_network() && transport.device != "lo" &&
               holds(items_of(peer.transports), transport.name);
    });
    const auto is_tcp = [](const Transport &transport) { return !transport.uses_rdma_device(); };
    if (!std::all_of(common.begin(), common.end(), is_tcp)) {
        std::erase_if(common, is_tcp);
    } else if (const std::string why = unused_fabric(self, peer); !why.empty()) {
        note_fall_back(text("to TCP (", why, ")"));
    }
    if (!common.empty()) {
        note_transport(name_transports(common));
    }
}

} // namespace

void Runtime::note_route(const Peer &peer)
{
    const bool is_on_host = peer.kernel_id == self_.kernel_id;
    if (!noted_routes_.emplace(peer.transports, is_on_host, peer.is_local()).second) {
        return;
    }
    if (!is_on_host) {
        note_network(context_.transports(), self_, peer);
    } else if (peer.is_local() && settings_.shortcuts) {
        note_transport("shared memory");
    } else {
        note_transport(text("UCX within a host (", self_.transports, ")"));
        note_fall_back(peer.is_local() ? "away from shared memory (the parameter shortcuts is off)"
                                       : away_from_shared_memory);
    }
}

} // namespace nbx
