// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/modex.hpp"

#include "ompi/mca/osc/nbx/base/status.hpp"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "opal/mca/common/nbx/runtime/modex.hpp"

namespace nbx::osc {

std::optional<Reason> ModexReader::check(nbx_process_name_t process, bool is_near, const HostRegister &host)
{
    if (process == nbx_own_name()) {
        return std::nullopt;
    }
    const std::lock_guard lock{mutex_};
    const auto [known, is_new] = versions_.try_emplace(process);
    std::uint32_t &version = known->second;
    const bool is_at_hand = is_near && nbx_is_in_own_job(process);
    if (const auto entry = is_new ? host.find(process) : std::nullopt) {
        version = entry->wire_version;
    } else if (is_new) {
        nbx_modex_await(process);
        version =
            nbx_modex_get_number(NBX_OSC_MODEX_KEY, process, is_at_hand ? 0 : remote_modex_timeout_seconds);
    }
    if (version == NBX_MODEX_ABSENT) {
        return Reason{Cause::missing_on_rank, "looking for osc/nbx",
                      text("it is not installed there, is excluded, or was built for another Open MPI",
                           is_at_hand
                               ? ""
                               : text("; no sign of it came in ", remote_modex_timeout_seconds, " seconds"))};
    }
    return check_wire_version("osc/nbx", version, NBX_OSC_WIRE_VERSION);
}

std::optional<ModexReader::Absence> ModexReader::find_absence(const Comm &comm)
{
    const bool is_one_host = !nbx_comm_spans_hosts(comm.get());
    const int right = (comm.rank() + 1) % comm.size();
    const HostRegister host;
    std::optional<Absence> absence;
    for (int rank = is_one_host ? 0 : right; rank < (is_one_host ? comm.size() : right + 1); ++rank) {
        if (auto reason = check(comm.process(rank), is_one_host, host)) {
            if (!absence) {
                absence = Absence{{}, is_one_host};
            }
            absence->report.add(rank, comm.host_name(rank), std::move(*reason));
        }
    }
    return absence;
}

std::vector<std::int32_t> read_local_pids()
{
    std::vector<nbx_process_name_t> processes(nbx_local_processes(nullptr, 0));
    nbx_local_processes(processes.data(), processes.size());
    const HostRegister host;
    std::vector<std::int32_t> pids;
    for (const nbx_process_name_t process : processes) {
        if (const auto entry = host.find(process)) {
            pids.push_back(entry->pid);
        } else if (const std::uint32_t pid = nbx_modex_get_number(NBX_PID_MODEX_KEY, process, 0);
                   pid != NBX_MODEX_ABSENT) {
            pids.push_back(static_cast<std::int32_t>(pid));
        }
    }
    return pids;
}

} // namespace nbx::osc
