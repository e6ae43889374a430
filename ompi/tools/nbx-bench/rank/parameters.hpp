// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/rank/team.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

namespace nbx::bench {

// Answers requests about MCA parameters that are strings or sizes. Starting MPI_T loads more components, and
// resets Open MPI's thread level, so a job that is timed gets no such request.
class Parameters : Immovable {
public:
    ~Parameters();

    std::string read(const std::string &name);
    // Collective: whether the parameter has, on every rank, the value that the driver gave it.
    std::string verify(const Team &team, const std::string &name);

private:
    std::optional<std::string> value_of(const std::string &name);

    bool is_started_ = false;
};

// Outranks the launcher's options and all files but openmpi-mca-params-override.conf. Call it before
// MPI_Init.
void set_parameter(const std::string &name, const std::string &value);

} // namespace nbx::bench
