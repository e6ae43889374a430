// SPDX-License-Identifier: BSD-3-Clause
// Owners for UCX's handles. Declare a child after its parent, so that it is destroyed first.
#pragma once

#include <ucp/api/ucp.h>

#include <memory>
#include <type_traits>

namespace nbx {

template <auto release>
struct Releaser {
    template <typename T>
    void operator()(T *handle) const noexcept
    {
        release(handle);
    }
};

template <typename Pointer, auto release>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Releaser<release>>;

using ConfigHandle = Handle<ucp_config_t *, ucp_config_release>;
using ContextHandle = Handle<ucp_context_h, ucp_cleanup>;
using WorkerHandle = Handle<ucp_worker_h, ucp_worker_destroy>;
using RequestHandle = Handle<void *, ucp_request_free>;
using RemoteKey = Handle<ucp_rkey_h, ucp_rkey_destroy>; // a child of its endpoint

} // namespace nbx
