// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/base/errors.hpp"

#include "ompi/mca/pml/nbx/base/globals.hpp"

#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace nbx::pml {

constexpr std::string_view cannot_serve = "pml/nbx cannot serve this job";

ErrorReport report_about(nbx_process_name_t process, Reason reason)
{
    std::array<char, 256> host{};
    nbx_host_name_of(process, host.data(), host.size());
    ErrorReport report;
    report.add(static_cast<int>(nbx_rank_in_job(process)), host.data(), std::move(reason));
    return report;
}

void report_notice(const Reason &notice)
{
    report_once(mention, "pml/nbx carries on", report_about(nbx_own_name(), notice));
}

void report_stepping_aside(const Reason &reason)
{
    // report_about would ask Open MPI for the process, and Open MPI has not made its list of them yet.
    const ErrorReport report{reason,
                             {{static_cast<int>(nbx_rank_in_job(nbx_own_name()))}, {nbx_host_name()}}};
    report_once(mention, "pml/nbx leaves messages to another component", report);
}

// Open MPI's structures cannot be read here, so the rank comes from the environment, and report_once, which
// needs the job's directory, is of no use. Open MPI ends the job as soon as one rank has found no pml. With
// no way to hear from rank 0, the other ranks sleep to give it the time to print.
void report_abi_mismatch(const char *mismatch)
{
    const char *rank = std::getenv("PMIX_RANK");
    if (rank == nullptr || std::string_view{rank} == "0") {
        const ErrorReport report{{Cause::abi_mismatch, "loading pml/nbx", mismatch}, {{0}, {}}};
        nbx_print(explain(cannot_serve, report).c_str());
    } else {
        std::this_thread::sleep_for(std::chrono::seconds{10});
    }
}

void report_unreachable(const ErrorReport &report)
{
    report_once(explain, "pml/nbx cannot reach a process", report);
}

void end_job_at_start(const ErrorReport &report)
{
    report_once(explain, cannot_serve, report);
    // A rank with ob1 notices the mismatch too, and ends the job without joining the barrier. The launcher of
    // Open MPI 4.1 can hang if that happens while we are in the barrier. Nothing tells us what that rank is
    // doing, so we sleep to let it go first. That must outlast the two seconds in which the launcher kills
    // us.
    if (report.reason.cause == Cause::pml_mismatch) {
        std::this_thread::sleep_for(std::chrono::seconds{6});
    }
    end_job_after_barrier();
}

// The other ranks may be waiting in a barrier of PMIx, and Open MPI 4.1's mpirun can hang if the job ends
// during one. Joining it also lets the rank that prints the report finish.
void end_job_after_barrier() noexcept
{
    constexpr int timeout_seconds = 10;
    nbx_join_start_barrier(timeout_seconds);
    nbx_pml_end_job();
}

void end_job_in_flight(const Reason &reason) noexcept
{
    try {
        report_once(explain, "pml/nbx cannot go on", report_about(nbx_own_name(), reason));
    } catch (const std::exception &) {
        nbx_print("pml/nbx cannot go on: there is not enough memory [out-of-memory]");
    }
    // A local peer may be copying a message from our memory through UCX, which aborts with a backtrace if we
    // have gone. Our worker has failed, so we cannot learn when the copy ends, and give it some time instead.
    std::this_thread::sleep_for(std::chrono::seconds{1});
    nbx_pml_end_job();
}

} // namespace nbx::pml
