// SPDX-License-Identifier: BSD-3-Clause
// The UCP worker inside a Worker or a WakeupWorker.
#pragma once

#include "opal/mca/common/nbx/ucx/context.hpp"

namespace nbx {

ucs_status_t set_message_handler(ucp_worker_h worker, unsigned id, ucp_am_recv_callback_t handler,
                                 void *argument) noexcept;

struct UcpWorker {
    static constexpr unsigned am_id = 0;

    WorkerHandle handle;
    Blob address;

    // Makes a worker whose active messages with `am_id` go to `handler`.
    static Result<UcpWorker> create(const Context &context, ucp_am_recv_callback_t handler, void *argument);
    // Makes the handler of the worker at the other end run. A failure is ignored.
    static void send_empty_message(ucp_ep_h endpoint) noexcept;
};

} // namespace nbx
