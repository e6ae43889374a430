// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/runtime/runtime.hpp"

#include <stdexcept>

namespace nbx::test {

// UCX starts once, with no progress thread, and stays until the process ends.
inline const std::shared_ptr<Runtime> &started_runtime()
{
    static const auto *const runtime = [] {
        RuntimeSettings settings;
        settings.progress_thread = false;
        auto started = Runtime::acquire(settings);
        if (!started) {
            throw std::runtime_error{started.reason().words};
        }
        return new std::shared_ptr<Runtime>{*started};
    }();
    return *runtime;
}

} // namespace nbx::test
