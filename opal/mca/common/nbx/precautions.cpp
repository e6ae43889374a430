// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/precautions.hpp"

#include "opal/mca/common/nbx/ucx_catalogue.hpp"
#include "opal/mca/common/nbx/ucx_log.hpp"

namespace nbx {
namespace {

// About twice the queue and the first receive buffers that the posix transport takes.
constexpr std::uint64_t dev_shm_for_each_worker = std::uint64_t{10} << 20;

// We ask UCX, since the value may come from its configuration file.
TransportList wanted_transports()
{
    const LogCapture silence;
    ucp_config_t *settings = nullptr;
    if (ucp_config_read("MPI", nullptr, &settings) != UCS_OK) {
        return {};
    }
    const ConfigHandle config{settings};
    const std::string value = value_in(settings, "TLS");
    return value.empty() ? TransportList{} : TransportList::parse(value);
}

} // namespace

bool is_dev_shm_small(std::size_t local_processes, unsigned workers) noexcept
{
    const std::uint64_t needed = dev_shm_for_each_worker * workers * local_processes;
    return free_bytes_in_dev_shm().value_or(needed) < needed;
}

Precautions take_precautions(std::span<const std::int32_t> local_pids, std::size_t unknown_neighbours,
                             unsigned workers)
{
    const Reach reach = unknown_neighbours == 0 ? reach_to(local_pids) : likely_reach();
    const bool dev_shm_is_small = is_dev_shm_small(local_pids.size() + unknown_neighbours + 1, workers);
    if (reach.attach && reach.open_files && !dev_shm_is_small) {
        return {};
    }
    return precautions_for(wanted_transports(), reach, dev_shm_is_small);
}

Precautions precautions_for(TransportList wanted, Reach reach, bool dev_shm_is_small)
{
    Names remarks;
    if (!reach.attach && wanted.allows("cma")) {
        wanted.forbid("cma");
        remarks.emplace_back("cma is left out: cross-memory attach is forbidden between this host's ranks");
    }
    // sysv does the same work without files.
    if ((dev_shm_is_small || !reach.open_files) && wanted.allows("posix") && wanted.allows("sysv")) {
        wanted.forbid("posix");
        remarks.emplace_back(
            dev_shm_is_small
                ? "posix is left out for sysv: /dev/shm is small"
                : "posix is left out for sysv: this host's ranks cannot open each other's files");
    }
    return {remarks.empty() ? "" : wanted.text(), remarks};
}

} // namespace nbx
