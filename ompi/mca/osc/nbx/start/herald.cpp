// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/start/herald.hpp"

#include "ompi/mca/osc/nbx/glue/start_up.h"
#include "ompi/mca/osc/nbx/status.hpp"
#include "opal/mca/common/nbx/priority.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

namespace nbx::osc {
namespace {

constexpr std::string_view cannot = "osc/nbx cannot make this window";
constexpr std::string_view steps_aside = "osc/nbx leaves windows to another component";
constexpr std::string_view goes_on = "osc/nbx carries on";

// Ending the job at once could cut off the rank that is telling why.
void let_the_teller_finish()
{
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
}

// Nothing is wrong with such a job, as long as another component serves it.
bool is_ordinary(const Reason &reason) noexcept
{
    return reason.cause == Cause::not_one_host ||
           (reason.cause == Cause::not_allowed && reason.fix.empty()) ||
           (reason.cause == Cause::no_transport && reason.setting.empty());
}

int error_class_of(Cause cause) noexcept
{
    switch (cause) {
    case Cause::out_of_memory: return MPI_ERR_NO_MEM;
    case Cause::no_shared_memory:
    case Cause::not_one_host: return MPI_ERR_RMA_SHARED;
    default: return MPI_ERR_OTHER;
    }
}

void end_job(const nbx_creation_t &call, Cause cause)
{
    nbx_raise_fatal(&call, error_class_of(cause), text("osc/nbx: ", headline_of(cause)).c_str());
}

} // namespace

void Herald::tell_together(Comm &comm, Format format, std::string_view subject, const Complaint &complaint)
{
    if (comm.rank() == 0 && teller_.claim(subject, complaint.reason)) {
        nbx_print(format(subject, complaint).c_str());
    }
    // Other communicators on each host need not repeat it. But the mark must not get ahead of rank 0.
    comm.barrier();
    teller_.hear(subject, complaint.reason);
}

void Herald::decline(Comm &comm, const nbx_creation_t &call, const Complaint &complaint)
{
    if (comm.anywhere(!nbx_has_successor(&call))) {
        fail(comm, call, complaint);
    } else if (nbx_is_verbose()) {
        tell_together(comm, explain, steps_aside, complaint);
    } else if (!is_ordinary(complaint.reason)) {
        tell_together(comm, mention, steps_aside, complaint);
    }
}

// Open MPI turns every failure into MPI_ERR_WIN. Only the fatal handler can be given a better error, since
// any other would then be called twice.
void Herald::fail(Comm &comm, const nbx_creation_t &call, const Complaint &complaint)
{
    tell_together(comm, explain, cannot, complaint);
    if (nbx_errors_are_fatal(call.comm)) {
        let_the_teller_finish();
        end_job(call, complaint.reason.cause);
    }
}

void Herald::step_back(Comm &comm, const nbx_creation_t &call, const Complaint &complaint, int priority)
{
    const bool still_serves = comm.anywhere(priority > below_osc_rdma || !nbx_has_successor(&call));
    tell_together(comm, mention, still_serves ? goes_on : steps_aside, complaint);
}

void Herald::warn(Comm &comm, const Complaint &complaint)
{
    tell_together(comm, mention, goes_on, complaint);
}

// With no component to go on with, the rank without nbx would wait for us for ever.
void Herald::miss(const nbx_creation_t &call, const CardReader::Absence &absence)
{
    const bool can_go_on = absence.known_to_all && nbx_has_successor(&call);
    const std::string_view subject = can_go_on ? steps_aside : cannot;
    if (teller_.claim(subject, absence.complaint.reason)) {
        nbx_print((can_go_on ? mention : explain)(subject, absence.complaint).c_str());
    }
    if (!can_go_on) {
        let_the_teller_finish();
        end_job(call, absence.complaint.reason.cause);
    }
}

// Here Open MPI's structures are not to be read, so the environment says whether nbx is the only choice.
void Herald::misfit(const nbx_creation_t &call, const char *mismatch)
{
    const char *selection = std::getenv("OMPI_MCA_osc");
    const bool is_alone = selection != nullptr && std::string_view{selection} == "nbx";
    const int rank = nbx_public_rank(call.comm);
    if (!has_told_of_misfit_.exchange(true) && rank == 0) {
        const Complaint complaint{{Cause::abi_mismatch, "loading osc/nbx", mismatch}, {{rank}, {}}};
        nbx_print((is_alone ? explain(cannot, complaint) : mention(steps_aside, complaint)).c_str());
    }
    if (is_alone && nbx_errors_are_fatal(call.comm)) {
        // Rank 0 ends the job when it has told, unless it has no part in this.
        std::this_thread::sleep_for(std::chrono::seconds{rank == 0 ? 0 : 10});
        let_the_teller_finish();
        end_job(call, Cause::abi_mismatch);
    }
}

} // namespace nbx::osc
