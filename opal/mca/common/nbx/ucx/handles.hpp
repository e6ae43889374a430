// SPDX-License-Identifier: BSD-3-Clause
// Owners for UCX's handles. Declare a child after its parent, so that it is destroyed first.
#pragma once

#include <ucp/api/ucp.h>

#include "opal/mca/common/nbx/util/handle.hpp"

namespace nbx {

using ConfigHandle = Handle<ucp_config_t *, ucp_config_release>;
using ContextHandle = Handle<ucp_context_h, ucp_cleanup>;
using WorkerHandle = Handle<ucp_worker_h, ucp_worker_destroy>;
using RequestHandle = Handle<void *, ucp_request_free>;
using RemoteKey = Handle<ucp_rkey_h, ucp_rkey_destroy>; // a child of its endpoint

} // namespace nbx
