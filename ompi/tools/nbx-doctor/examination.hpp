// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-doctor/installation.hpp"
#include "ompi/tools/nbx-doctor/job.hpp"

namespace nbx::doctor {

struct Diagnosis {
    int ranks = 1;
    std::vector<Group> groups;
    std::optional<ErrorReport> report; // why nbx cannot serve
    int priority = -1;                 // otherwise, the lowest among the ranks
    bool has_native_rma = false;       // whether every rank has a network card that does RMA
};

// Collective. Starts UCX as osc/nbx would for a window on all ranks.
Diagnosis examine(const Job &job, const Installation &installation);

} // namespace nbx::doctor
