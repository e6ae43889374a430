// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/descriptor.hpp"
#include "opal/mca/common/nbx/ucp_worker.hpp"

#include <optional>

namespace nbx {

// A small worker that receives nothing but rings from other hosts, so that a thread can sleep on it.
class Doorbell {
public:
    Doorbell() = default;
    Doorbell(const Doorbell &) = delete;
    Doorbell &operator=(const Doorbell &) = delete;
    ~Doorbell() = default;

    std::optional<Reason> open(const Context &context);
    // False if a peer is still connecting: UCX would fail an assertion on destroying that, so the worker is
    // left behind, and its context must be too.
    bool settle() noexcept;

    const Blob &address() const noexcept { return worker_.address; }

    // Makes progress, and says whether a ring has come since the last call.
    bool was_rung() noexcept;
    // After was_rung: what to poll before calling it again, or nothing if that is due at once. It is
    // negative, which poll ignores, if UCX cannot wake us.
    std::optional<int> arm() noexcept;

    static void ring(ucp_ep_h doorbell) noexcept;

private:
    UcpWorker worker_;
    int events_ = -1; // the worker's own descriptor
    Descriptor news_; // watches events_, edge-triggered
    unsigned idle_looks_ = 0;
    bool rang_ = false;
};

} // namespace nbx
