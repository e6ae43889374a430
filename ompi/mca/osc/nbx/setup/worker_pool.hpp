// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/selection.hpp"
#include "ompi/mca/osc/nbx/window/engine.hpp"

#include <functional>
#include <mutex>

namespace nbx::osc {

// A runtime that starts at first use, with an Engine on each of its workers.
class WorkerPool : Immovable {
public:
    ~WorkerPool();

    // Only the first call runs `start`. The parameters must outlast the pool.
    Started &start_once(const nbx_parameters_t &parameters, const std::function<Started()> &start);

    // Null until it has started. Any thread may ask.
    Runtime *runtime() const noexcept { return running_.load(std::memory_order_acquire); }
    Engine &first_engine() const noexcept { return *engines_.front(); }
    Engine &least_busy_engine() const;

private:
    std::once_flag start_flag_;
    std::optional<Started> started_;
    // The runtime owns them. While pml/nbx keeps it running, UCX may still call back into an abandoned
    // window, and from there into its engine.
    std::vector<Engine *> engines_;
    std::atomic<Runtime *> running_{nullptr};
};

} // namespace nbx::osc
