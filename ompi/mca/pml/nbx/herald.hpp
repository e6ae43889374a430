// SPDX-License-Identifier: BSD-3-Clause
// Tells the user why pml/nbx does not serve. There is no communicator to agree on who speaks, so a job hears
// each reason once for each host at most.
#pragma once

#include "opal/mca/common/nbx/complaint.hpp"
#include "opal/mca/common/nbx/glue/glue.h"

namespace nbx::pml {

// A reason that holds for one process.
Complaint complaint_about(nbx_process_name_t process, Reason reason);

void tell_of_notice(const Reason &notice);
void tell_of_stepping_aside(const Reason &reason);
void tell_of_misfit(const char *mismatch);
void tell_of_unreachable(const Complaint &complaint);

[[noreturn]] void end_job_at_start(const Complaint &complaint);
// For a job with a grievance on some card. The lowest rank that has one speaks for all.
[[noreturn]] void end_job_with_grievances();
[[noreturn]] void end_job_in_flight(const Reason &reason) noexcept;

} // namespace nbx::pml
