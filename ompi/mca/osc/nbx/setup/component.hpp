// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/setup/reporting.hpp"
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
    ~Component();

    // Both are collective.
    int query(const nbx_creation_t &call);
    int create(const nbx_creation_t &call, std::unique_ptr<Window> &window);

    bool is_everywhere(const Comm &comm);
    unsigned progress() noexcept;
    Totals totals() const noexcept;

private:
    using Started = Result<std::shared_ptr<Runtime>>;

    Started &start_once();
    Engine &least_busy_engine();
    void read_remote_atomics();
    void read_defer_unlock(const Runtime &runtime);
    void count_unserved_windows(int change);
    void pass_on_notices(Comm &comm);

    nbx_parameters_t parameters_;
    RemoteAtomics remote_atomics_ = RemoteAtomics::automatic;
    bool may_defer_unlocks_ = false;
    std::atomic<int> unserved_windows_{0};
    std::optional<Reason> notice_;
    Totals earlier_;

    ModexReader modex_;
    std::once_flag start_flag_;
    std::optional<Started> runtime_;
    // The runtime owns them. While pml/nbx keeps it running, UCX may still call back into an abandoned
    // window, and from there into its engine.
    std::vector<Engine *> engines_;
    std::atomic<bool> has_engines_{false};
    std::atomic<bool> has_unreported_notice_{false};
};

} // namespace nbx::osc
