// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/reporting.hpp"
#include "ompi/mca/osc/nbx/setup/worker_pool.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// osc/nbx from osc_init to osc_finalize. It does not touch UCX until a window is asked for.
class Component : Immovable {
public:
    // `mistake` is one in the parameters, and `earlier` is what previous sessions have counted.
    Component(const nbx_parameters_t &parameters, std::optional<Reason> mistake,
              const Totals &earlier) noexcept
        : parameters_{parameters}, notice_{std::move(mistake)}, earlier_{earlier}
    {
    }

    // Both are collective.
    int query(const nbx_creation_t &call);
    int create(const nbx_creation_t &call, std::unique_ptr<Window> &window);

    bool is_everywhere(const Comm &comm);
    static unsigned progress() noexcept;
    Totals totals() const noexcept;

private:
    Started &start_with_ucx();
    Started &start_shm_only();
    void begin_serving();
    bool may_do_without_ucx(const Comm &comm) const;
    Selection select(Comm &comm, bool needs_one_host);
    void read_remote_atomics();
    void keep_notice(Reason notice, bool replaces_earlier = false);
    void read_defer_unlock(const Runtime &runtime);
    void count_unserved_windows(int change);
    void pass_on_notices(Comm &comm);

    nbx_parameters_t parameters_;
    RemoteAtomics remote_atomics_ = RemoteAtomics::automatic;
    std::atomic<bool> may_defer_unlocks_{false};
    std::atomic<int> unserved_windows_{0};
    std::mutex notice_mutex_;
    std::optional<Reason> notice_;
    Totals earlier_;

    ModexReader modex_;
    WorkerPool with_ucx_;
    WorkerPool shm_only_; // for a crowded host's own windows
    std::once_flag serving_flag_;
    std::once_flag ucx_flag_;
    std::atomic<bool> has_selected_with_ucx_{false};
    std::atomic<bool> has_unreported_notice_{notice_.has_value()};
};

} // namespace nbx::osc
