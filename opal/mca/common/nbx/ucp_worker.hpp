// SPDX-License-Identifier: BSD-3-Clause
// What the pool's workers and the helper's doorbell have in common.
#pragma once

#include "opal/mca/common/nbx/context.hpp"

namespace nbx {

struct UcpWorker {
    WorkerHandle handle;
    Blob address;

    // Makes a worker whose active messages go to `handler`.
    static Result<UcpWorker> create(const Context &context, ucp_am_recv_callback_t handler, void *argument);
};

} // namespace nbx
