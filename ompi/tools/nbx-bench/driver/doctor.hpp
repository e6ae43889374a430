// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/driver/job.hpp"

namespace nbx::bench {

// Runs nbx-doctor on the site's ranks. Returns its JSON, or nothing.
std::string consult_doctor(const Site &site);

// The same, from the lines that the launcher has printed. Each may have a label, as from srun -l or mpirun
// --tag-output.
std::string doctor_report_in(std::span<const std::string> lines);

} // namespace nbx::bench
