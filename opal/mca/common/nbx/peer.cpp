// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/peer.hpp"

namespace nbx {
namespace {

template <typename Self, typename Visitor>
void visit_fields(Self &self, Visitor &visit)
{
    visit(self.name);
    visit(self.incarnation);
    visit(self.host_name);
    visit(self.kernel_id);
    visit(self.transports);
    visit(self.offer);
    visit(self.choices);
    visit(self.reaches_other_hosts);
    visit(self.native_rma);
    visit(self.tcp_segments);
    visit(self.arena);
    visit(self.pid_namespace);
    visit(self.socket);
    visit(self.doorbell_address);
    visit(self.worker_addresses);
    visit(self.mailboxes);
}

// /proc comes first, since it needs nothing of the peer and no descriptor has to be kept.
Result<std::unique_ptr<ArenaView>> open_memory_of(const Introduction &peer)
{
    const auto reopened = Descriptor::reopen(peer.arena);
    if (reopened) {
        return std::make_unique<ArenaView>(peer.arena);
    }
    auto received = peer.socket ? LocalSocket::request_file(peer.socket) : reopened.reason();
    if (!received) {
        return received.reason();
    }
    return std::make_unique<ArenaView>(peer.arena, std::move(*received));
}

Peer meet(Introduction introduction, const Introduction &self)
{
    Peer peer{std::move(introduction), nullptr, nullptr};
    if (peer.kernel_id != self.kernel_id) {
        return peer;
    }
    if (auto memory = open_memory_of(peer)) {
        peer.memory = std::move(*memory);
    } else if (peer.host_name == self.host_name) {
        peer.why_no_neighbour = std::make_unique<Reason>(memory.reason());
    }
    if (peer.pid_namespace != 0 && peer.pid_namespace == self.pid_namespace) {
        peer.pid = peer.arena.pid;
    }
    return peer;
}

} // namespace

Blob Introduction::pack() const
{
    Packer packer;
    visit_fields(*this, packer);
    return packer.take();
}

std::optional<Introduction> Introduction::unpack(Bytes bytes)
{
    Introduction introduction;
    Unpacker unpacker{bytes};
    visit_fields(introduction, unpacker);
    const std::size_t workers = introduction.worker_addresses.size();
    if (!unpacker.ok() || workers == 0 || workers != introduction.mailboxes.size()) {
        return std::nullopt;
    }
    return introduction;
}

Peer *Directory::find(nbx_process_name_t name) const
{
    const std::lock_guard lock{mutex_};
    const auto found = newest_.find(name);
    return found == newest_.end() ? nullptr : found->second;
}

Peer &Directory::add(Introduction introduction, const Introduction &self)
{
    if (Peer *known = find(introduction.name);
        known != nullptr && known->incarnation == introduction.incarnation) {
        return *known;
    }
    // Without the lock: this may wait for the peer's helper thread, which may be waiting for ours.
    Peer peer = meet(std::move(introduction), self);
    const std::lock_guard lock{mutex_};
    Peer *&newest = newest_[peer.name];
    if (newest == nullptr || newest->incarnation != peer.incarnation) {
        newest = &peers_.emplace_back(std::move(peer));
    }
    return *newest;
}

} // namespace nbx
