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

Communicator &from(nbx_communicator_t *handle) noexcept
{
    return *reinterpret_cast<Communicator *>(handle);
}

// Calls `body` with the communicator and its engine.
template <typename Body>
auto with_worker_lock(nbx_communicator_t *handle, Body body) noexcept
{
    Communicator &communicator = from(handle);
    const std::lock_guard locked{communicator.loop->worker()};
    return guarded([&] { return body(communicator, communicator.loop->engine()); });
}

// `awaited` is for the report of a stall.
template <typename Done>
void wait(ProgressLoop &loop, const Operation &awaited, Done done)
{
    StallWatch::Timer timer;
    loop.wait(done, [&] { component->stall_watch().check_blocking(timer, awaited); });
}

// Ends a call that has started an operation. If that is still under way, its request is completed later.
[[gnu::always_inline]] inline nbx_start_t wait_or_detach(ProgressLoop &loop, Operation &operation)
{
    if (operation.blocks) {
        wait(loop, operation, [&] { return operation.is_finished; });
        loop.complete_requests();
    }
    operation.has_request = !operation.is_finished;
    return operation.is_finished ? NBX_FINISHED : NBX_PENDING;
}

// Programs expect a message to themselves to have arrived, as it has on ob1.
[[gnu::noinline]] void deliver_to_self(ProgressLoop &loop) noexcept
{
    loop.worker().poll();
    loop.complete_requests();
}

// Returns NBX_UNREACHABLE if there is no connection to the rank yet.
nbx_start_t send_if_connected(nbx_communicator_t *handle, Operation &send, bool blocks) noexcept
{
    return with_worker_lock(handle, [&](Communicator &communicator, MessageEngine & /*engine*/) {
        Connection *connection = communicator.connection(send.rank);
        if (connection == nullptr) [[unlikely]] {
            return NBX_UNREACHABLE;
        }
        connection->send(communicator.envelope_for(send.tag), send, blocks);
        if (connection->is_to_self()) [[unlikely]] {
            deliver_to_self(*communicator.loop);
        }
        return wait_or_detach(*communicator.loop, send);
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
    return guarded([&] {
        return reinterpret_cast<nbx_communicator_t *>(&component->add(comm, context, rank, remote_size));
    });
}

void nbx_pml_remove_communicator(nbx_communicator_t *communicator)
{
    if (component != nullptr) {
        guarded([&] { component->remove(from(communicator)); });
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

[[gnu::flatten]] bool nbx_pml_try_send(nbx_communicator_t *communicator, int rank, int tag, const void *data,
                                       size_t size, bool blocks)
{
    return with_worker_lock(communicator, [&](Communicator &own, MessageEngine & /*engine*/) {
        Connection *connection = own.connection(rank);
        const bool is_sent =
            connection != nullptr &&
            connection->try_send(own.envelope_for(tag), {static_cast<const std::byte *>(data), size}, blocks);
        if (is_sent && connection->is_to_self()) [[unlikely]] {
            deliver_to_self(*own.loop);
        }
        return is_sent;
    });
}

[[gnu::flatten]] nbx_start_t nbx_pml_send(nbx_communicator_t *communicator, nbx_operation_t *send,
                                          bool blocks)
{
    const nbx_start_t start = send_if_connected(communicator, *send, blocks);
    if (start == NBX_UNREACHABLE &&
        guarded([&] { return component->connect(from(communicator), send->rank); })) {
        return send_if_connected(communicator, *send, blocks);
    }
    return start;
}

nbx_start_t nbx_pml_post_receive(nbx_communicator_t *communicator, nbx_operation_t *receive)
{
    receive->blocks = false;
    return with_worker_lock(communicator, [&](Communicator &own, MessageEngine &engine) {
        engine.post(own, *receive);
        return wait_or_detach(*own.loop, *receive);
    });
}

void nbx_pml_receive(nbx_communicator_t *communicator, nbx_operation_t *receive)
{
    receive->blocks = true;
    with_worker_lock(communicator, [&](Communicator &own, MessageEngine &engine) {
        engine.post(own, *receive);
        wait_or_detach(*own.loop, *receive);
    });
}

bool nbx_pml_cancel(nbx_communicator_t *communicator, nbx_operation_t *operation)
{
    return with_worker_lock(communicator, [&](Communicator &own, MessageEngine &engine) {
        engine.cancel(own, *operation);
        own.loop->complete_requests(); // callers inside Open MPI expect a cancelled receive to be complete
        return operation->is_unanswered;
    });
}

void nbx_pml_recall(nbx_communicator_t *communicator, nbx_operation_t *send)
{
    with_worker_lock(communicator, [&](Communicator &own, MessageEngine & /*engine*/) {
        send->has_request = true;
        own.connection(send->rank)->recall(*send);
    });
}

bool nbx_pml_probe(nbx_communicator_t *communicator, int source, int tag, bool blocks, nbx_outcome_t *outcome,
                   nbx_unexpected_message_t **matched)
{
    return with_worker_lock(communicator, [&](Communicator &own, MessageEngine & /*engine*/) {
        UnexpectedMessage *found = own.matcher.find(source, tag);
        if (found == nullptr && blocks) {
            Operation awaited{};
            awaited.comm = own.comm;
            awaited.rank = source;
            awaited.tag = tag;
            wait(*own.loop, awaited, [&] { return (found = own.matcher.find(source, tag)) != nullptr; });
        }
        if (found == nullptr) {
            return false;
        }
        *outcome = {found->rts.envelope.source, found->rts.envelope.tag, found->rts.size, false, false};
        if (matched != nullptr) {
            *matched = reinterpret_cast<nbx_unexpected_message_t *>(own.matcher.take(*found).release());
        }
        return true;
    });
}

nbx_start_t nbx_pml_receive_matched(nbx_communicator_t *communicator, nbx_unexpected_message_t *matched,
                                    nbx_operation_t *receive, bool blocks)
{
    receive->blocks = blocks;
    return with_worker_lock(communicator, [&](Communicator &own, MessageEngine &engine) {
        engine.receive_matched(UnexpectedPtr{reinterpret_cast<UnexpectedMessage *>(matched)}, *receive);
        return wait_or_detach(*own.loop, *receive);
    });
}

int nbx_pml_progress(void)
{
    if (component == nullptr) {
        return 0;
    }
    const unsigned events = component->poll();
    if (events == 0) {
        guarded([] { component->stall_watch().check_idle_poll(); });
    }
    return static_cast<int>(events);
}

void nbx_pml_catch_up(void)
{
    component->catch_up();
}
