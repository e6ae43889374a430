// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/start/comm.hpp"

#include <mutex>
#include <unordered_set>

namespace nbx::osc {

// Finds out through PMIx whether the other ranks have nbx, since a collective would hang if one had not.
class CardReader {
public:
    struct Absence {
        Complaint complaint;
        // On one host all ranks read the same cards. Across hosts only we know, and the job has to end.
        bool known_to_all;
        bool ours_to_tell;
    };

    std::optional<Absence> find_absence(const Comm &comm);

private:
    std::optional<Reason> check(nbx_process_name_t process, bool is_near);

    std::mutex mutex_;
    std::unordered_set<nbx_process_name_t> present_;
};

} // namespace nbx::osc
