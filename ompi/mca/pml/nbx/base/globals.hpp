// SPDX-License-Identifier: BSD-3-Clause
// What every layer of pml/nbx uses.
#pragma once

#include "ompi/mca/pml/nbx/glue/services.h"
#include "opal/mca/common/nbx/report/reporter.hpp"
#include "opal/mca/common/nbx/shm/queue.hpp"

namespace nbx::pml {

// Tells our messages from osc/nbx's on the workers that the two share.
inline constexpr ClientId client_id{1};

inline constinit Log verbose_log{"pml/nbx"};

inline std::uint32_t job_of(nbx_process_name_t process) noexcept
{
    return static_cast<std::uint32_t>(process >> 32);
}

} // namespace nbx::pml
