// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/worker_pool.hpp"

#include "ompi/mca/osc/nbx/setup/lifetime.hpp"

#include <algorithm>

namespace nbx::osc {
namespace {

// Open MPI forgets a window whose MPI_Win_free has failed. Its memory must still be unregistered before UCX
// ends.
void abandon_remaining_windows(const Engine &engine) noexcept
try {
    for (Window *window : engine.open_windows()) {
        abandon(std::unique_ptr<Window>{window});
    }
} catch (const std::bad_alloc &) {
    nbx_print("osc/nbx: no memory to close the remaining windows");
}

std::size_t load_of(Engine *engine)
{
    const std::lock_guard locked{engine->worker()};
    // A later session may have raised the thread level.
    if (nbx_thread_multiple()) {
        engine->worker().expect_threads();
    }
    return engine->window_count();
}

} // namespace

WorkerPool::~WorkerPool()
{
    for (Engine *engine : engines_) {
        engine->stop();
        abandon_remaining_windows(*engine);
    }
}

Started &WorkerPool::start_once(const nbx_parameters_t &parameters, const std::function<Started()> &start)
{
    std::call_once(start_flag_, [&] {
        Started &runtime = started_.emplace(start());
        if (!runtime) {
            return;
        }
        for (const auto &worker : (*runtime)->workers()) {
            auto engine = std::make_shared<Engine>(*worker, parameters);
            engines_.push_back(engine.get());
            (*runtime)->keep_to_the_end(std::move(engine));
        }
        running_.store(runtime->get(), std::memory_order_release);
    });
    return *started_; // NOLINT(bugprone-unchecked-optional-access): set just above
}

Engine &WorkerPool::least_busy_engine() const
{
    std::vector<std::size_t> loads(engines_.size());
    std::transform(engines_.begin(), engines_.end(), loads.begin(), load_of);
    return *engines_[std::min_element(loads.begin(), loads.end()) - loads.begin()];
}

} // namespace nbx::osc
