// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/ucx/ucp_worker.hpp"

#include "opal/mca/common/nbx/ucx/log.hpp"

namespace nbx {
namespace {

ucs_status_t read_address(ucp_worker_h worker, Blob &address)
{
    ucp_worker_attr_t attributes{};
    attributes.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS;
    const ucs_status_t status = ucp_worker_query(worker, &attributes);
    if (status == UCS_OK) {
        const auto release = [worker](ucp_address_t *packed) { ucp_worker_release_address(worker, packed); };
        const std::unique_ptr<ucp_address_t, decltype(release)> owner{attributes.address, release};
        const auto *bytes = reinterpret_cast<const std::byte *>(attributes.address);
        address.assign(bytes, bytes + attributes.address_length);
    }
    return status;
}

} // namespace

ucs_status_t set_message_handler(ucp_worker_h worker, unsigned id, ucp_am_recv_callback_t handler,
                                 void *argument) noexcept
{
    ucp_am_handler_param_t parameters{};
    parameters.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                            UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    parameters.id = id;
    parameters.flags = UCP_AM_FLAG_WHOLE_MSG;
    parameters.cb = handler;
    parameters.arg = argument;
    return ucp_worker_set_am_recv_handler(worker, &parameters);
}

Result<UcpWorker> UcpWorker::create(const Context &context, ucp_am_recv_callback_t handler, void *argument)
{
    const LogCapture log;
    ucp_worker_params_t parameters{};
    parameters.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    parameters.thread_mode = UCS_THREAD_MODE_SERIALIZED;
    ucp_worker_h handle = nullptr;
    if (const ucs_status_t status = ucp_worker_create(context.get(), &parameters, &handle);
        status != UCS_OK) {
        return log.failure(Cause::ucx_failed, "creating a UCX worker", status);
    }
    UcpWorker worker{WorkerHandle{handle}, {}};
    if (const ucs_status_t status = set_message_handler(handle, UcpWorker::am_id, handler, argument);
        status != UCS_OK) {
        return log.failure(Cause::ucx_failed, "setting a worker's message handler", status);
    }
    if (const ucs_status_t status = read_address(handle, worker.address); status != UCS_OK) {
        return log.failure(Cause::ucx_failed, "reading a worker's address", status);
    }
    return worker;
}

void UcpWorker::send_empty_message(ucp_ep_h endpoint) noexcept
{
    const ucp_request_param_t plain{};
    void *request = ucp_am_send_nbx(endpoint, am_id, nullptr, 0, nullptr, 0, &plain);
    if (UCS_PTR_IS_PTR(request)) {
        ucp_request_free(request);
    }
}

} // namespace nbx
