// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/peer.hpp"

namespace nbx {
namespace {

template <typename Self, typename Visitor>
void visit_fields(Self &self, Visitor &visit)
{
    visit(self.name, self.incarnation, self.host_name, self.kernel_id, self.transports, self.available,
          self.choices, self.reaches_other_hosts, self.native_rma, self.tcp_segments, self.heap,
          self.pid_namespace, self.socket, self.wakeup_address, self.worker_addresses, self.queues);
}

// Tries /proc before the socket, since that needs no help from the peer, and no descriptor has to be kept.
Result<std::unique_ptr<SharedHeapView>> open_memory_of(const PeerAddress &peer)
{
    const auto reopened = reopen(peer.heap);
    if (reopened) {
        return std::make_unique<SharedHeapView>(peer.heap);
    }
    auto received = peer.socket ? LocalSocket::request_file(peer.socket) : reopened.reason();
    if (!received) {
        return received.reason();
    }
    return std::make_unique<SharedHeapView>(peer.heap, std::move(*received));
}

Peer make_peer(PeerAddress address, const PeerAddress &self)
{
    Peer peer{std::move(address), nullptr, nullptr};
    if (peer.kernel_id != self.kernel_id) {
        return peer;
    }
    if (auto memory = open_memory_of(peer)) {
        peer.memory = std::move(*memory);
    } else if (peer.host_name == self.host_name) {
        peer.why_not_local = std::make_unique<Reason>(memory.reason());
    }
    if (peer.pid_namespace != 0 && peer.pid_namespace == self.pid_namespace && peer.heap.pid != 0) {
        peer.pid = peer.heap.pid;
    }
    return peer;
}

} // namespace

Blob PeerAddress::pack() const
{
    Packer packer;
    visit_fields(*this, packer);
    return packer.take();
}

std::optional<PeerAddress> PeerAddress::unpack(Bytes bytes)
{
    PeerAddress address;
    Unpacker unpacker{bytes};
    visit_fields(address, unpacker);
    const std::size_t workers = address.worker_addresses.size();
    if (!unpacker.ok() || workers == 0 || workers != address.queues.size()) {
        return std::nullopt;
    }
    return address;
}

Peer *PeerTable::find(nbx_process_name_t name) const
{
    const std::lock_guard lock{mutex_};
    const auto found = newest_.find(name);
    return found == newest_.end() ? nullptr : found->second;
}

Peer &PeerTable::add(PeerAddress address, const PeerAddress &self)
{
    if (Peer *known = find(address.name); known != nullptr && known->incarnation == address.incarnation) {
        return *known;
    }
    // Without the mutex: this may wait for the peer's progress thread, which may be waiting for ours.
    Peer peer = make_peer(std::move(address), self);
    const std::lock_guard lock{mutex_};
    Peer *&newest = newest_[peer.name];
    if (newest == nullptr || newest->incarnation != peer.incarnation) {
        newest = &peers_.emplace_back(std::move(peer));
    }
    return *newest;
}

} // namespace nbx
