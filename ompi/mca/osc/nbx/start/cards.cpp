// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/start/cards.hpp"

#include "ompi/mca/osc/nbx/glue/start_up.h"
#include "ompi/mca/osc/nbx/status.hpp"

namespace nbx::osc {
namespace {

// PMIx cannot tell a missing card on another host from a slow one.
constexpr int patience_seconds = 10;

} // namespace

std::optional<Reason> CardReader::check(nbx_process_name_t process, bool is_near)
{
    if (process == nbx_own_name()) {
        return std::nullopt;
    }
    const std::lock_guard lock{mutex_};
    const auto [known, is_new] = versions_.try_emplace(process);
    std::uint32_t &version = known->second;
    const bool is_at_hand = is_near && nbx_is_in_own_job(process);
    if (is_new) {
        nbx_await_cards(process);
        version = nbx_card_read(NBX_OSC_CARD, process, is_at_hand ? 0 : patience_seconds);
    }
    if (version == NBX_NO_CARD) {
        return Reason{Cause::missing_on_rank, "looking for osc/nbx",
                      text("it is not installed there, is excluded, or was built for another Open MPI",
                           is_at_hand ? "" : text("; no sign of it came in ", patience_seconds, " seconds"))};
    }
    if (version != NBX_OSC_WIRE_VERSION) {
        return Reason{
            Cause::wire_mismatch, "comparing versions of osc/nbx",
            text("its wire version is ", version, ", where another rank's is ", int{NBX_OSC_WIRE_VERSION})};
    }
    return std::nullopt;
}

std::optional<CardReader::Absence> CardReader::find_absence(const Comm &comm)
{
    const bool is_one_host = !nbx_comm_spans_hosts(comm.get());
    const int right = (comm.rank() + 1) % comm.size();
    std::optional<Absence> absence;
    for (int rank = is_one_host ? 0 : right; rank < (is_one_host ? comm.size() : right + 1); ++rank) {
        if (auto reason = check(comm.process(rank), is_one_host)) {
            if (!absence) {
                absence = Absence{{}, is_one_host};
            }
            absence->complaint.add(rank, comm.host_name(rank), std::move(*reason));
        }
    }
    return absence;
}

std::vector<std::int32_t> read_local_pids()
{
    std::vector<nbx_process_name_t> processes(nbx_local_processes(nullptr, 0));
    nbx_local_processes(processes.data(), processes.size());
    std::vector<std::int32_t> pids;
    for (const nbx_process_name_t process : processes) {
        if (const std::uint32_t pid = nbx_card_read(NBX_PID_CARD, process, 0); pid != NBX_NO_CARD) {
            pids.push_back(static_cast<std::int32_t>(pid));
        }
    }
    return pids;
}

} // namespace nbx::osc
