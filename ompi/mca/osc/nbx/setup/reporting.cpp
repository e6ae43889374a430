// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/reporting.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "opal/mca/common/nbx/report/summary.h"
#include "opal/mca/common/nbx/runtime/priority.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>

namespace nbx::osc {
namespace {

constexpr std::string_view cannot = "osc/nbx cannot make this window";
constexpr std::string_view steps_aside = "osc/nbx leaves windows to another component";
constexpr std::string_view goes_on = "osc/nbx carries on";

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

void note_decline(const ErrorReport &report)
{
    note_fall_back(text("osc/nbx declined [", code_of(report.reason.cause), "]"));
}

// Rank 0 prints. No rank gets past the barrier before that, so none can end the job too early.
void report_together(Comm &comm, ReportFormat format, std::string_view subject, const ErrorReport &report)
{
    if (comm.rank() == 0) {
        report_once(format, subject, report);
    }
    comm.barrier();
    note_as_reported(subject, report); // other communicators on this host need not repeat it
}

} // namespace

void report_decline(Comm &comm, const nbx_creation_t &call, const ErrorReport &report)
{
    note_decline(report);
    if (comm.anywhere(!nbx_has_successor(&call))) {
        report_failure(comm, call, report);
    } else if (verbose_log.is_verbose()) {
        report_together(comm, explain, steps_aside, report);
    } else if (!is_ordinary(report.reason)) {
        report_together(comm, mention, steps_aside, report);
    }
}

// Open MPI turns every failure into MPI_ERR_WIN. Only the fatal handler can be given a better error, since
// any other would then be called twice.
void report_failure(Comm &comm, const nbx_creation_t &call, const ErrorReport &report)
{
    report_together(comm, explain, cannot, report);
    if (nbx_errors_are_fatal(call.comm)) {
        end_job(call, report.reason.cause);
    }
}

void report_low_priority(Comm &comm, const nbx_creation_t &call, const ErrorReport &report, int priority)
{
    note_fall_back(away_from_shared_memory);
    const bool still_serves = comm.anywhere(priority > below_stock || !nbx_has_successor(&call));
    report_together(comm, mention, still_serves ? goes_on : steps_aside, report);
}

void report_notice(Comm &comm, const ErrorReport &report)
{
    report_together(comm, mention, goes_on, report);
}

// With no component to go on with, the rank without nbx would wait for us for ever.
void report_absence(const nbx_creation_t &call, const ModexReader::Absence &absence)
{
    note_decline(absence.report);
    const bool can_go_on = absence.known_to_all && nbx_has_successor(&call);
    report_once(can_go_on ? mention : explain, can_go_on ? steps_aside : cannot, absence.report);
    if (!can_go_on) {
        end_job(call, absence.report.reason.cause);
    }
}

// Open MPI's structures are not safe to read here. So the environment says whether nbx is the only choice,
// and we can use neither a collective nor the session directory, through which report_once orders the output.
void report_abi_mismatch(const nbx_creation_t &call, const char *mismatch)
{
    static std::atomic<bool> is_reported{false};
    const char *selection = std::getenv("OMPI_MCA_osc");
    const bool is_alone = selection != nullptr && std::string_view{selection} == "nbx";
    const int rank = nbx_public_rank(call.comm);
    if (!is_reported.exchange(true) && rank == 0) {
        const ErrorReport report{{Cause::abi_mismatch, "loading osc/nbx", mismatch}, {{rank}, {}}};
        nbx_print((is_alone ? explain(cannot, report) : mention(steps_aside, report)).c_str());
    }
    if (is_alone && nbx_errors_are_fatal(call.comm)) {
        // Rank 0 ends the job once the launcher has its report. The others do so only if it never gets here.
        std::this_thread::sleep_for(std::chrono::milliseconds{rank == 0 ? 200 : 10'000});
        end_job(call, Cause::abi_mismatch);
    }
}

} // namespace nbx::osc
