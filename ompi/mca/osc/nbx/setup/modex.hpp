// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/comm.hpp"
#include "ompi/mca/osc/nbx/setup/host_register.hpp"

#include <mutex>
#include <unordered_map>

namespace nbx::osc {

// Finds out through PMIx whether the other ranks have nbx, since a collective would hang if one had not.
class ModexReader {
public:
    struct Absence {
        ErrorReport report;
        // On one host all ranks read the same modex entries. Across hosts only we know, and the job has to
        // end.
        bool known_to_all;
    };

    std::optional<Absence> find_absence(const Comm &comm);

private:
    std::optional<Reason> check(nbx_process_name_t process, bool is_near, const HostRegister &host);

    std::mutex mutex_;
    std::unordered_map<nbx_process_name_t, std::uint32_t> versions_;
};

// Those of the job's other processes on this host that have nbx.
std::vector<std::int32_t> read_local_pids();

} // namespace nbx::osc
