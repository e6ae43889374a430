// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/config/limits.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"
#include "opal/mca/common/nbx/util/spelling.hpp"
#include "opal/mca/common/nbx/util/text.hpp"

namespace nbx {
namespace {

std::string name_available(const PeerAddress &process)
{
    return process.available + (process.choices.empty() ? "" : " with " + process.choices);
}

} // namespace

std::optional<Reason> Runtime::probe(const Peer &peer, int rank)
{
    if (auto mismatch = check_fit(self_.tcp_segments, peer.tcp_segments, rank)) {
        return mismatch;
    }
    const std::lock_guard lock{cache_mutex_};
    const auto [answer, is_new] =
        probes_.try_emplace({peer.transports, peer.kernel_id == self_.kernel_id, peer.reaches_other_hosts});
    if (is_new) {
        answer->second = try_to_connect(peer);
    }
    if (!answer->second) {
        note_route(peer);
    }
    if (answer->second && answer->second->cause == Cause::unreachable) {
        return explain_unreachable(*answer->second, peer, rank);
    }
    return answer->second;
}

std::optional<Reason> Runtime::try_to_connect(const Peer &peer)
{
    // Older releases of UCX take any TCP address for reachable, and fail at the first message.
    if (peer.kernel_id != self_.kernel_id && !(peer.reaches_other_hosts && self_.reaches_other_hosts)) {
        return Reason{Cause::unreachable, {}, "ranks on two hosts both need a network device other than lo"};
    }
    const Peer &lasting = *find_peer(peer.name); // the channel keeps a reference
    Worker &worker = *workers_.front();
    const std::lock_guard locked{worker};
    const auto endpoint = worker.channel(lasting, 0).endpoint();
    return endpoint ? std::nullopt : std::optional{endpoint.reason()};
}

bool Runtime::shares_host_with(const PeerAddress &peer) const
{
    return peer.kernel_id == self_.kernel_id && peer.pid_namespace != 0 &&
           peer.pid_namespace == self_.pid_namespace && reopen(peer.heap) &&
           !needs_ucx_to_attach(peer.heap.pid) && (!peer.socket || LocalSocket::is_reachable(peer.socket));
}

Reason Runtime::explain_unshared(const Peer &peer, int rank)
{
    const Reason &why = *peer.why_not_local;
    Reason reason{Cause::no_shared_memory, text("opening the shared memory of rank ", rank),
                  text(why.step, ": ", why.words), why.setting};
    if (!why.setting.empty()) {
        reason.fix = fix_for(why);
    } else if (!peer.socket) {
        reason.fix =
            "Turn the parameter helper back on: that thread hands the memory over where /proc cannot.";
    }
    return reason;
}

Reason Runtime::explain_unreachable(Reason reason, const Peer &peer, int rank) const
{
    const std::string other = "rank " + std::to_string(rank);
    reason.step = "connecting to " + other + " on " + peer.host_name;
    reason.setting = self_.choices;
    reason.available = self_.available + ", while " + other + " has " + name_available(peer);
    // Newer releases of UCX silently drop the posix transport when /dev/shm is too small.
    if (peer.kernel_id == self_.kernel_id && mentions(lower_case(self_.choices), "posix") &&
        !mentions(self_.transports, "posix") && is_dev_shm_small(settings_.ucx_workers_on_host())) {
        return blame_limit({Cause::shm_full, reason.step,
                            "UCX has left out posix for lack of room in /dev/shm", self_.choices});
    }
    if (self_.choices == peer.choices) {
        reason.fix =
            self_.choices.empty()
                ? "Check that the hosts share a network; run nbx-doctor under mpirun to compare them."
                : "Allow a transport and a device that lead to the other rank, or unset the setting to let "
                  "UCX choose.";
    }
    return reason;
}

} // namespace nbx
