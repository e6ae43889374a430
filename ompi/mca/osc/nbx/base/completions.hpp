// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/glue/services.h"

#include <utility>

namespace nbx::osc {

using Completion = nbx_completion_t;

// Requests whose last part has finished. They wait here for one of the program's threads, since the progress
// thread must not touch an MPI object.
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

    bool has_error() const noexcept
    {
        const Completion *one = first_;
        while (one != nullptr && one->error == 0) {
            one = one->next_finished;
        }
        return one != nullptr;
    }

    // A list, linked by `next_finished`.
    Completion *take() noexcept { return first_ == nullptr ? nullptr : std::exchange(first_, nullptr); }

private:
    Completion *first_ = nullptr;
};

// Takes what take() has returned, once the worker has been let go. Returns how many there were.
inline unsigned complete_requests(Completion *finished) noexcept
{
    unsigned count = 0;
    for (; finished != nullptr; ++count) {
        nbx_request_complete(std::exchange(finished, finished->next_finished));
    }
    return count;
}

} // namespace nbx::osc
