// SPDX-License-Identifier: BSD-3-Clause
// Conditions that are known to break a job's start-up. docs/doctor.md lists the same.
#pragma once

#include "ompi/tools/nbx-doctor/installation.hpp"
#include "ompi/tools/nbx-doctor/topology.hpp"
#include "opal/mca/common/nbx/ucx/catalogue.hpp"

namespace nbx::doctor {

struct Host {
    const Installation &installation;
    Topology topology;
    std::vector<Transport> transports; // all that the host has, whether used or not
    bool may_attach;
    bool dev_shm_is_small;
    bool is_launched;
};

Findings find_hazards(const Host &host);

} // namespace nbx::doctor
