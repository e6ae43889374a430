// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/start/cards.hpp"
#include "ompi/mca/osc/nbx/totals.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// osc/nbx from osc_init to osc_finalize. It does not touch UCX until a window is asked for.
class Component {
public:
    // `earlier` is what previous sessions have counted.
    Component(const nbx_parameters_t &parameters, const Totals &earlier) noexcept
        : parameters_{parameters}, earlier_{earlier}
    {
    }
    Component(const Component &) = delete;
    Component &operator=(const Component &) = delete;
    ~Component();

    // Both are collective.
    int query(const nbx_creation_t &call);
    int create(const nbx_creation_t &call, std::unique_ptr<Window> &window);

    unsigned progress() noexcept;
    Totals totals() const noexcept;

private:
    using Started = Result<std::shared_ptr<Runtime>>;

    Started &start_once();
    Engine &least_busy_engine();
    void decline(const Complaint &complaint, bool ours_to_tell);
    std::string summary() const;

    nbx_parameters_t parameters_;
    Totals earlier_;
    CardReader cards_;
    std::once_flag start_flag_;
    std::optional<Started> runtime_;
    std::vector<std::unique_ptr<Engine>> engines_;
    std::atomic<bool> has_engines_{false};
    std::atomic<bool> has_told_{false};
};

} // namespace nbx::osc
