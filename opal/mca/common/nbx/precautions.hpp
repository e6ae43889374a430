// SPDX-License-Identifier: BSD-3-Clause
// Transports that UCX would take and then fail on, most often in a container.
#pragma once

#include "opal/mca/common/nbx/limits.hpp"
#include "opal/mca/common/nbx/transport_list.hpp"

namespace nbx {

struct Precautions {
    std::string transports; // to use in place of UCX_TLS; empty if that will do
    Names remarks;          // what was left out, and why
};

bool is_dev_shm_small(std::size_t local_processes, unsigned workers) noexcept;

// The job's other processes on this host are `local_pids` and `unknown_neighbours` more, each with as many
// UCX workers as we have.
Precautions take_precautions(std::span<const std::int32_t> local_pids, std::size_t unknown_neighbours,
                             unsigned workers);
Precautions precautions_for(TransportList wanted, Reach reach, bool dev_shm_is_small);

} // namespace nbx
