// SPDX-License-Identifier: BSD-3-Clause
// The functions of core.h. They take the worker lock, and let no exception reach the glue.
#include "ompi/mca/pml/nbx/api/core.h"
#include "ompi/mca/pml/nbx/base/errors.hpp"
#include "ompi/mca/pml/nbx/setup/component.hpp"
#include "ompi/mca/pml/nbx/setup/modex.hpp"
#include "opal/mca/common/nbx/config/parameters.hpp"

using namespace nbx::pml;

namespace {

// Not a static object: a program that exits without finalizing must not tear UCX down under other threads.
Component *component = nullptr;
std::optional<nbx::Reason> mistake_in_parameters;

// A message that is partly sent cannot be taken back, so running out of memory ends the job.
template <typename Body>
auto guarded(Body body) noexcept
{
    try {
        return body();
    } catch (const std::exception &) {
        end_job_in_flight({nbx::Cause::out_of_memory, {}, {}});
    }
}

template <typename Body>
auto with_worker_lock(Body body) noexcept
{
    const std::lock_guard locked{component->progress_loop().worker()};
    return guarded(body);
}

Communicator &from(nbx_communicator_t *handle) noexcept
{
    return *reinterpret_cast<Communicator *>(handle);
}

// Ends a call that has started an operation. If that is still under way, its request is completed later.
[[gnu::always_inline]] inline nbx_start_t wait_or_detach(Operation &operation, bool blocks)
{
    if (blocks) {
        component->progress_loop().wait([&] { return operation.is_finished; });
        component->progress_loop().complete_requests();
    }
    operation.has_request = !operation.is_finished;
    return operation.is_finished ? NBX_FINISHED : NBX_PENDING;
}

// Returns NBX_UNREACHABLE if there is no connection to the rank yet.
nbx_start_t send_if_connected(Communicator &communicator, Operation &send, bool blocks) noexcept
{
    return with_worker_lock([&] {
        Connection *connection = communicator.connection(send.rank);
        if (connection == nullptr) [[unlikely]] {
            return NBX_UNREACHABLE;
        }
        connection->send(communicator.envelope_for(send.tag), send, blocks);
        // Programs expect a message to themselves to have arrived, as it has on ob1.
        if (connection->is_to_self()) [[unlikely]] {
            component->engine().worker().poll();
            component->progress_loop().complete_requests();
        }
        return wait_or_detach(send, blocks);
    });
}

} // namespace

void nbx_pml_register_table(const nbx_parameter_table_t *table)
{
    mistake_in_parameters = nbx::register_parameters(*table);
}

void nbx_pml_report_abi_mismatch(const char *mismatch)
{
    guarded([&] { report_abi_mismatch(mismatch); });
}

// If the user has named pml/nbx, Open MPI has no other pml to fall back on. A failure is then kept until
// nbx_pml_verify_job, where one rank can report it for all.
int nbx_pml_start(const nbx_pml_parameters_t *parameters, bool is_named)
{
    return guarded([&] {
        auto started = Component::start(*parameters);
        if (started) {
            component = started->release();
            return component->priority().value;
        }
        if (!is_named) {
            report_stepping_aside(started.reason());
        }
        return is_named ? 0 : -1;
    });
}

void nbx_pml_verify_job(void)
{
    guarded([] {
        if (component == nullptr) {
            end_job_with_rank_errors();
        }
        component->verify_job();
        if (const auto &notice = component->notice() ? component->notice() : mistake_in_parameters) {
            report_notice(*notice);
        }
    });
}

bool nbx_pml_verify_unknown_peer(nbx_process_name_t process)
{
    return guarded([&] { return component->verify_unknown_peer(process); });
}

void nbx_pml_stop(void)
{
    delete std::exchange(component, nullptr);
}

nbx_communicator_t *nbx_pml_add_communicator(ompi_communicator_t *comm, nbx_context_id_t context, int rank,
                                             int remote_size)
{
    // The first communicator of a later session may come with a higher thread level.
    return with_worker_lock([&] {
        if (nbx_thread_multiple()) {
            component->progress_loop().worker().expect_threads();
        }
        Communicator &added = component->engine().add(comm, context, rank, remote_size);
        return reinterpret_cast<nbx_communicator_t *>(&added);
    });
}

void nbx_pml_remove_communicator(nbx_communicator_t *communicator)
{
    if (component != nullptr) {
        with_worker_lock([&] { component->engine().remove(from(communicator)); });
    }
}

void nbx_pml_report_last_communicator(uint32_t limit)
{
    guarded([&] {
        report_notice({nbx::Cause::communicator_limit, "making a communicator",
                       "this is the last, so making another will fail",
                       "pml_nbx_max_communicators=" + std::to_string(limit)});
    });
}

bool nbx_pml_try_send(nbx_communicator_t *communicator, int rank, int tag, const void *data, size_t size,
                      bool blocks)
{
    return with_worker_lock([&] {
        Connection *connection = from(communicator).connection(rank);
        return connection != nullptr && !connection->is_to_self() &&
               connection->try_send(from(communicator).envelope_for(tag),
                                    {static_cast<const std::byte *>(data), size}, blocks);
    });
}

[[gnu::flatten]] nbx_start_t nbx_pml_send(nbx_communicator_t *communicator, nbx_operation_t *send,
                                          bool blocks)
{
    const nbx_start_t start = send_if_connected(from(communicator), *send, blocks);
    if (start == NBX_UNREACHABLE &&
        guarded([&] { return component->connect(from(communicator), send->rank); })) {
        return send_if_connected(from(communicator), *send, blocks);
    }
    return start;
}

nbx_start_t nbx_pml_post_receive(nbx_communicator_t *communicator, nbx_operation_t *receive)
{
    return with_worker_lock([&] {
        component->engine().post(from(communicator), *receive);
        return wait_or_detach(*receive, false);
    });
}

void nbx_pml_receive(nbx_communicator_t *communicator, nbx_operation_t *receive)
{
    with_worker_lock([&] {
        component->engine().post(from(communicator), *receive);
        wait_or_detach(*receive, true);
    });
}

void nbx_pml_cancel(nbx_communicator_t *communicator, nbx_operation_t *operation)
{
    with_worker_lock([&] { component->engine().cancel(from(communicator), *operation); });
}

bool nbx_pml_probe(nbx_communicator_t *communicator, int source, int tag, bool blocks, nbx_outcome_t *outcome,
                   nbx_unexpected_message_t **matched)
{
    return with_worker_lock([&] {
        UnexpectedMessage *found = nullptr;
        component->progress_loop().wait([&] {
            found = from(communicator).matcher.find(source, tag);
            return found != nullptr || !blocks;
        });
        if (found == nullptr) {
            return false;
        }
        *outcome = {found->rts.envelope.source, found->rts.envelope.tag, found->rts.size, false, false};
        if (matched != nullptr) {
            *matched = reinterpret_cast<nbx_unexpected_message_t *>(
                from(communicator).matcher.take(*found).release());
        }
        return true;
    });
}

nbx_start_t nbx_pml_receive_matched(nbx_unexpected_message_t *matched, nbx_operation_t *receive, bool blocks)
{
    return with_worker_lock([&] {
        component->engine().deliver(UnexpectedPtr{reinterpret_cast<UnexpectedMessage *>(matched)}, *receive);
        return wait_or_detach(*receive, blocks);
    });
}

int nbx_pml_progress(void)
{
    return component != nullptr ? static_cast<int>(component->progress_loop().poll()) : 0;
}
