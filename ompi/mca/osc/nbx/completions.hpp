// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/glue/types.h"

#include <utility>

namespace nbx::osc {

using Completion = nbx_completion_t;

// Requests whose last part has finished. They wait here for one of the program's threads, since the helper
// must not touch an MPI object.
class FinishedRequests {
public:
    void finish_part(Completion &completion, int error_class = 0) noexcept
    {
        if (error_class != 0) {
            completion.error = error_class;
        }
        if (--completion.unfinished_parts == 0) {
            completion.next_finished = std::exchange(first_, &completion);
        }
    }

    // A list, linked by `next_finished`.
    Completion *take() noexcept { return first_ == nullptr ? nullptr : std::exchange(first_, nullptr); }

private:
    Completion *first_ = nullptr;
};

} // namespace nbx::osc
