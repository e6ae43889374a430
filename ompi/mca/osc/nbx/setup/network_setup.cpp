// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/network_setup.hpp"

#include "opal/mca/common/nbx/config/limits.hpp"

namespace nbx::osc {

bool NetworkSetup::is_wanted() const noexcept
{
    const bool has_remote_ranks = !setup_.shortcuts || std::ssize(local_ranks_) != comm_.size();
    return has_remote_ranks && (setup_.remote_atomics == RemoteAtomics::network ||
                                (setup_.remote_atomics == RemoteAtomics::automatic &&
                                 setup_.runtime.context().has_native_atomics()));
}

bool NetworkSetup::is_possible() const
{
    return is_wanted() && (!setup_.runtime.context().has_native_atomics() || has_atomic_lanes());
}

// A host may have a card that does not lead to the others. Each rank tries itself and one rank elsewhere,
// which in the usual placement is its counterpart on the next host.
bool NetworkSetup::has_atomic_lanes() const
{
    int other = static_cast<int>((comm_.rank() + local_ranks_.size()) % comm_.size());
    while (other != comm_.rank() && std::binary_search(local_ranks_.begin(), local_ranks_.end(), other)) {
        other = (other + 1) % comm_.size();
    }
    const Peer &self = *setup_.runtime.find_peer(setup_.runtime.self().name);
    const Peer &remote = *setup_.runtime.find_peer(comm_.process(other));
    Worker &worker = setup_.engine.worker();
    const std::lock_guard locked{worker};
    return worker.channel(self, worker.id().index).has_atomic_lane() &&
           worker.channel(remote, 0).has_atomic_lane();
}

std::optional<Registration> NetworkSetup::allocate_by_ucx(std::size_t size, std::size_t alignment) const
{
    if (setup_.shortcuts || !is_wanted() || size == 0 || size > memory_capacity()) {
        return std::nullopt;
    }
    auto memory = setup_.runtime.context().allocate_memory(size);
    return memory && address_of(memory->address()) % alignment == 0 ? std::optional{std::move(*memory)}
                                                                    : std::nullopt;
}

} // namespace nbx::osc
