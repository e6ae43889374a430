// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/comm.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Decides whether this rank offers network atomics for a new window. Call it without the worker lock.
class NetworkSetup {
public:
    NetworkSetup(const Comm &comm, const Window::Setup &setup, const std::vector<int> &local_ranks) noexcept
        : comm_{comm}, setup_{setup}, local_ranks_{local_ranks}
    {
    }

    bool is_possible() const;
    // Without shortcuts nobody maps our memory, so it may be UCX's, on which its shared-memory transports are
    // as one-sided as a card. Nothing if that would gain nothing, or UCX has no such memory.
    std::optional<Registration> allocate_by_ucx(std::size_t size, std::size_t alignment) const;

private:
    bool is_wanted() const noexcept;
    bool has_atomic_lanes() const;

    const Comm &comm_;
    const Window::Setup &setup_;
    const std::vector<int> &local_ranks_;
};

} // namespace nbx::osc
