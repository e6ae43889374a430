// SPDX-License-Identifier: BSD-3-Clause
// Tells the user why pml/nbx does not serve. The ranks have no communicator on which to agree who reports, so
// each reason is printed once for each host at most.
#pragma once

#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/report/error_report.hpp"

namespace nbx::pml {

// An error report for a reason that holds for one process.
ErrorReport report_about(nbx_process_name_t process, Reason reason);

void report_notice(const Reason &notice);
void report_stepping_aside(const Reason &reason);
void report_abi_mismatch(const char *mismatch);
void report_unreachable(const ErrorReport &report);

// The first two are for MPI_Init. The second prints nothing, for a rank that knows that another one will.
[[noreturn]] void end_job_at_start(const ErrorReport &report);
[[noreturn]] void end_job_after_barrier() noexcept;
[[noreturn]] void end_job_in_flight(const Reason &reason) noexcept;

} // namespace nbx::pml
