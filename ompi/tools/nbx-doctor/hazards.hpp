// SPDX-License-Identifier: BSD-3-Clause
// What has broken start-up elsewhere, and could here. docs/doctor.md lists the same.
#pragma once

#include "ompi/tools/nbx-doctor/installation.hpp"
#include "ompi/tools/nbx-doctor/topology.hpp"
#include "opal/mca/common/nbx/ucx_catalogue.hpp"

namespace nbx::doctor {

struct Patient {
    const Installation &installation;
    Topology topology;
    std::vector<Transport> transports; // the host's
    bool may_attach;
    bool dev_shm_is_small;
    bool is_launched;
};

Findings find_hazards(const Patient &patient);

} // namespace nbx::doctor
