// SPDX-License-Identifier: BSD-3-Clause
// What the pool's workers and the helper's doorbell have in common.
#pragma once

#include "opal/mca/common/nbx/context.hpp"

namespace nbx {

ucs_status_t set_message_handler(ucp_worker_h worker, unsigned id, ucp_am_recv_callback_t handler,
                                 void *argument) noexcept;

struct UcpWorker {
    WorkerHandle handle;
    Blob address;

    // Makes a worker whose active messages go to `handler`.
    static Result<UcpWorker> create(const Context &context, ucp_am_recv_callback_t handler, void *argument);
};

} // namespace nbx
