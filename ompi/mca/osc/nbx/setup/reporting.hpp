// SPDX-License-Identifier: BSD-3-Clause
// Tells the user why nbx does not serve a window: once for the job, and at the length that the outcome calls
// for. Where the program gets an error under MPI_ERRORS_ARE_FATAL, these functions do not return.
#pragma once

#include "ompi/mca/osc/nbx/setup/modex.hpp"

namespace nbx::osc {

// These four are collective.
void report_decline(Comm &comm, const nbx_creation_t &call, const ErrorReport &report);
void report_failure(Comm &comm, const nbx_creation_t &call, const ErrorReport &report);
void report_low_priority(Comm &comm, const nbx_creation_t &call, const ErrorReport &report, int priority);
void report_notice(Comm &comm, const ErrorReport &report);

// These two are for when the ranks cannot rely on each other.
void report_absence(const nbx_creation_t &call, const ModexReader::Absence &absence);
void report_abi_mismatch(const nbx_creation_t &call, const char *mismatch);

} // namespace nbx::osc
