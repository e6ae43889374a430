// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/pml/nbx/herald.hpp"

#include "ompi/mca/pml/nbx/cards.hpp"
#include "ompi/mca/pml/nbx/glue/services.h"
#include "opal/mca/common/nbx/teller.hpp"

#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace nbx::pml {
namespace {

constexpr std::string_view cannot_serve = "pml/nbx cannot serve this job";

using Format = std::string (*)(std::string_view subject, const Complaint &complaint);

void tell_once(Format format, std::string_view subject, const Complaint &complaint)
{
    static Teller teller;
    // Two ranks that cannot reach each other each blame their own settings.
    const Reason &reason = complaint.reason;
    if (teller.claim(subject, reason.cause == Cause::unreachable ? Reason{reason.cause, {}, {}} : reason)) {
        nbx_print(format(subject, complaint).c_str());
    }
}

// The other ranks may be waiting in a barrier of PMIx, and Open MPI 4.1's mpirun can hang if the job ends
// during one. Joining it also lets the rank that tells why finish.
[[noreturn]] void leave_start() noexcept
{
    nbx_join_start_barrier(10);
    nbx_pml_end_job();
}

} // namespace

Complaint complaint_about(nbx_process_name_t process, Reason reason)
{
    std::array<char, 256> host{};
    nbx_host_name_of(process, host.data(), host.size());
    Complaint complaint;
    complaint.add(static_cast<int>(rank_in_job(process)), host.data(), std::move(reason));
    return complaint;
}

void tell_of_notice(const Reason &notice)
{
    tell_once(mention, "pml/nbx carries on", complaint_about(nbx_own_name(), notice));
}

void tell_of_stepping_aside(const Reason &reason)
{
    // The other processes are not known yet.
    const Complaint complaint{reason, {{static_cast<int>(rank_in_job(nbx_own_name()))}, {nbx_host_name()}}};
    tell_once(mention, "pml/nbx leaves messages to another component", complaint);
}

// Here Open MPI's structures are not to be read, so the launcher's environment gives the rank.
void tell_of_misfit(const char *mismatch)
{
    const char *rank = std::getenv("PMIX_RANK");
    if (rank == nullptr || std::string_view{rank} == "0") {
        const Complaint complaint{{Cause::abi_mismatch, "loading pml/nbx", mismatch}, {{0}, {}}};
        nbx_print(explain(cannot_serve, complaint).c_str());
    } else {
        std::this_thread::sleep_for(std::chrono::seconds{1}); // Open MPI is about to end the job
    }
}

void tell_of_unreachable(const Complaint &complaint)
{
    tell_once(explain, "pml/nbx cannot reach a process", complaint);
}

void end_job_at_start(const Complaint &complaint)
{
    tell_once(explain, cannot_serve, complaint);
    if (complaint.reason.cause == Cause::pml_mismatch) {
        std::this_thread::sleep_for(std::chrono::seconds{1}); // ob1 ends the job itself, without the barrier
    }
    leave_start();
}

void end_job_with_grievances()
{
    const std::uint32_t own_rank = rank_in_job(nbx_own_name());
    std::vector<Blob> grievances;
    bool is_speaker = false;
    for (std::uint32_t rank = 0; rank < nbx_job_size(); ++rank) {
        const auto card = read_card(process_in_own_job(rank));
        grievances.push_back(card ? card->grievance : Blob{});
        if (card && !card->introduction && !is_speaker) {
            is_speaker = rank == own_rank;
            if (!is_speaker) {
                leave_start();
            }
        }
    }
    const Reason unpublished{Cause::system_failed, "publishing this rank's address", "PMIx did not take it"};
    end_job_at_start(complaint_from(grievances).value_or(complaint_about(nbx_own_name(), unpublished)));
}

void end_job_in_flight(const Reason &reason) noexcept
{
    try {
        tell_once(explain, "pml/nbx cannot go on", complaint_about(nbx_own_name(), reason));
    } catch (const std::exception &) {
        nbx_print("pml/nbx cannot go on: there is not enough memory [out-of-memory]");
    }
    // Ending the job at once could cut off another rank that is telling why.
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
    nbx_pml_end_job();
}

} // namespace nbx::pml
