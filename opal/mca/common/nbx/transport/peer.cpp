// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/peer.hpp"

namespace nbx {
namespace {

template <typename Self, typename Visitor>
void visit_fields(Self &self, Visitor &visit)
{
    visit(self.name, self.incarnation, self.host_name, self.kernel_id, self.transports, self.available,
          self.choices, self.reaches_other_hosts, self.native_rma, self.tcp_segments, self.heap,
          self.pid_namespace, self.socket, self.wakeup_socket, self.wakeup_address, self.worker_addresses,
          self.queues);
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

} // namespace nbx
