// SPDX-License-Identifier: BSD-3-Clause
// What each process of pml/nbx tells all others through PMIx: how to reach it, or why it cannot serve.
#pragma once

#include "opal/mca/common/nbx/report/error_report.hpp"
#include "opal/mca/common/nbx/runtime/runtime.hpp"

namespace nbx::pml {

struct ModexEntry {
    Blob rank_error;                    // as pack_rank_error makes it
    std::optional<PeerAddress> address; // missing if the rank has an error
};

std::optional<Reason> publish_modex_entry(const Result<std::shared_ptr<Runtime>> &runtime);
// A process that has no entry has chosen another pml, which is an error.
Result<ModexEntry> read_modex_entry(nbx_process_name_t process);

// For a job in which some rank has published an error. The lowest such rank reports the errors of all.
[[noreturn]] void end_job_with_rank_errors();

inline nbx_process_name_t process_in_own_job(std::uint32_t rank) noexcept
{
    return nbx_own_name() - nbx_rank_in_job(nbx_own_name()) + rank;
}

} // namespace nbx::pml
