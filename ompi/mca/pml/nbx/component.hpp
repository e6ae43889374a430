// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/driver.hpp"

namespace nbx::pml {

// pml/nbx from its init to its finalize, in a process where UCX has started.
class Component {
public:
    // Publishes the outcome, good or bad, on this process's card.
    static Result<std::unique_ptr<Component>> start(const nbx_pml_parameters_t &parameters);

    Component(std::shared_ptr<Runtime> runtime, const nbx_pml_parameters_t &parameters);
    Component(const Component &) = delete;
    Component &operator=(const Component &) = delete;
    ~Component();

    Engine &engine() const noexcept { return engine_; }
    Driver &driver() noexcept { return driver_; }
    const Priority &priority() const { return runtime_->priority(Service::point_to_point, false); }
    const std::optional<Reason> &notice() const noexcept { return runtime_->notice(); }

    // These three take the ownership. The first does not return if the job cannot run, and the others tell of
    // a failure.
    void verify_job();
    bool verify_stranger(nbx_process_name_t process);
    bool connect(Communicator &communicator, int rank);

private:
    void finish_sending() noexcept;

    std::shared_ptr<Runtime> runtime_;
    Engine &engine_; // the runtime keeps it, since UCX may call back into it until the workers have gone
    Driver driver_;
};

} // namespace nbx::pml
