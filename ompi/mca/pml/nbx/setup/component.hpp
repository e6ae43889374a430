// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/engine/progress_loop.hpp"

namespace nbx::pml {

// pml/nbx from its init to its finalize, in a process where UCX has started.
class Component : Immovable {
public:
    // Publishes the outcome, good or bad, in this process's modex entry.
    static Result<std::unique_ptr<Component>> start(const nbx_pml_parameters_t &parameters);

    Component(std::shared_ptr<Runtime> runtime, const nbx_pml_parameters_t &parameters);
    ~Component();

    MessageEngine &engine() const noexcept { return engine_; }
    ProgressLoop &progress_loop() noexcept { return progress_loop_; }
    const Priority &priority() const { return runtime_->priority(client_id, false); }
    const std::optional<Reason> &notice() const noexcept { return runtime_->notice(); }

    // These three take the worker lock themselves. The first ends the job if it cannot run. The other two
    // report a failure and return false.
    void verify_job();
    bool verify_unknown_peer(nbx_process_name_t process);
    bool connect(Communicator &communicator, int rank);

private:
    void finish_sending() noexcept;

    std::shared_ptr<Runtime> runtime_;
    MessageEngine &engine_; // the runtime owns it, since UCX may call it until the workers have gone
    ProgressLoop progress_loop_;
};

} // namespace nbx::pml
