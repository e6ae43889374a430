#include "device/ucx_support.hpp"

#include "device/stand_in.h"
#include "harness/libucp.hpp"

#include <ucp/api/ucp.h>

using nbx::test::in_libucp;
using nbx::test::ucx_support;

nbx::test::UcxSupport nbx::test::ucx_support;

namespace {

void *resolved(const void *address)
{
    return ucx_support.is_on ? stand_in_resolve(address) : const_cast<void *>(address);
}

// UCX believes a caller who says that a buffer is on the host.
void *resolved_and_counted(const void *address, const ucp_request_param_t &param)
{
    const bool is_said_to_be_on_host = (param.op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE) != 0 &&
                                       param.memory_type == UCS_MEMORY_TYPE_HOST;
    if (is_said_to_be_on_host || resolved(address) == address) {
        return const_cast<void *>(address);
    }
    ++ucx_support.device_transfers;
    return resolved(address);
}

template <class Real>
ucs_status_ptr_t transfer(Real *real, ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                          ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    void *const local = resolved(buffer);
    const auto remote = reinterpret_cast<uint64_t>(resolved(reinterpret_cast<void *>(remote_addr)));
    ucx_support.device_transfers += local != buffer || remote != remote_addr ? 1 : 0;
    return real(ep, local, count, remote, rkey, param);
}

} // namespace

ucs_status_t ucp_context_query(ucp_context_h context_p, ucp_context_attr_t *attr)
{
    const ucs_status_t status = in_libucp<decltype(ucp_context_query)>("ucp_context_query")(context_p, attr);
    attr->memory_types = 1U << UCS_MEMORY_TYPE_HOST | (ucx_support.is_on ? 1U << UCS_MEMORY_TYPE_CUDA : 0);
    return status;
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *params, ucp_mem_h *memh_p)
{
    ucp_mem_map_params_t real_params = *params;
    real_params.address = resolved(params->address);
    return in_libucp<decltype(ucp_mem_map)>("ucp_mem_map")(context, &real_params, memh_p);
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    return transfer(in_libucp<decltype(ucp_put_nbx)>("ucp_put_nbx"), ep, buffer, count, remote_addr, rkey,
                    param);
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr, ucp_rkey_h rkey,
                             const ucp_request_param_t *param)
{
    return transfer(in_libucp<decltype(ucp_get_nbx)>("ucp_get_nbx"), ep, buffer, count, remote_addr, rkey,
                    param);
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
                                 const void *buffer, size_t count, const ucp_request_param_t *param)
{
    static auto *const real = in_libucp<decltype(ucp_am_send_nbx)>("ucp_am_send_nbx");
    return real(ep, id, header, header_length, resolved_and_counted(buffer, *param), count, param);
}

ucs_status_ptr_t ucp_am_recv_data_nbx(ucp_worker_h worker, void *data_desc, void *buffer, size_t count,
                                      const ucp_request_param_t *param)
{
    return in_libucp<decltype(ucp_am_recv_data_nbx)>("ucp_am_recv_data_nbx")(
        worker, data_desc, resolved_and_counted(buffer, *param), count, param);
}
