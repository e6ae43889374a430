// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/ucx/ucp_worker.hpp"
#include "opal/mca/common/nbx/util/descriptor.hpp"

#include <optional>

namespace nbx {

// A UCP worker that receives only wake-ups from other hosts, so that the progress thread can sleep on it.
class WakeupWorker : Immovable {
public:
    std::optional<Reason> open(const Context &context);
    // False if a peer is still connecting. UCX would fail an assertion on destroying the worker then, so the
    // worker is leaked, and the caller must leak the context too.
    bool drain() noexcept;

    const Blob &address() const noexcept { return worker_.address; }

    // Makes progress, and returns whether a wake-up has arrived since the last call.
    bool was_woken() noexcept;
    // Returns the descriptor to sleep on until the next was_woken(), or nothing if events are pending
    // already. If UCX cannot wake us, the descriptor is negative, which poll() ignores.
    std::optional<int> arm() noexcept;

private:
    UcpWorker worker_;
    int events_ = -1;        // the worker's own descriptor
    Descriptor edge_events_; // watches events_, edge-triggered
    unsigned idle_polls_ = 0;
    bool is_woken_ = false;
};

} // namespace nbx
