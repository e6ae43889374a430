// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/engine/stall_watch.hpp"

namespace nbx::pml {

// pml/nbx from its init to its finalize, in a process where UCX has started.
class Component : Immovable {
public:
    // Publishes the outcome, good or bad, in this process's modex entry.
    static Result<std::unique_ptr<Component>> start(const nbx_pml_parameters_t &parameters);

    Component(std::shared_ptr<Runtime> runtime, const nbx_pml_parameters_t &parameters);
    ~Component();

    StallWatch &stall_watch() noexcept { return stall_watch_; }
    const Priority &priority() const { return runtime_->priority(client_id, false); }
    const std::optional<Reason> &notice() const noexcept { return runtime_->notice(); }

    // The rest take the worker locks themselves.

    // Ends the job if it cannot run.
    void verify_job();
    // These two report a failure and return false.
    bool verify_unknown_peer(nbx_process_name_t process);
    bool connect(Communicator &communicator, int rank);

    Communicator &add(ompi_communicator_t *comm, const nbx_context_id_t &context, int rank, int remote_size);
    void remove(Communicator &communicator);

    // Polls each worker that is in use, unless another thread holds it.
    unsigned poll() noexcept
    {
        unsigned events = 0;
        for (ProgressLoop &loop : loops_) {
            events += loop.engine().is_in_use() ? loop.poll() : 0;
        }
        return events;
    }
    // The same, but it waits for those threads.
    void catch_up() noexcept;

private:
    std::optional<Reason> start_engines();
    void release_disconnected_jobs();

    std::shared_ptr<Runtime> runtime_;
    std::shared_ptr<Budget> budget_;
    ProgressLoops loops_; // by worker; the runtime owns their engines, since UCX may call them to the end
    StallWatch stall_watch_;
    // Guards the set of communicators and the next flag. It is taken before any worker lock.
    std::mutex membership_mutex_;
    bool has_peers_through_ucx_;
};

} // namespace nbx::pml
