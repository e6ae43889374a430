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
    visit(self.bell);
    visit(self.doorbell_address);
    visit(self.worker_addresses);
    visit(self.mailboxes);
}

bool shares_memory(const Introduction &peer, const Introduction &self)
{
    return peer.kernel_id == self.kernel_id && Descriptor::reopen(peer.arena);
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
    const std::lock_guard lock{mutex_};
    Peer *&newest = newest_[introduction.name];
    if (newest == nullptr || newest->incarnation != introduction.incarnation) {
        auto memory =
            shares_memory(introduction, self) ? std::make_unique<ArenaView>(introduction.arena) : nullptr;
        newest = &peers_.emplace_back(Peer{std::move(introduction), std::move(memory)});
    }
    return *newest;
}

} // namespace nbx
