// SPDX-License-Identifier: BSD-3-Clause
// The border to the glue. No exception gets past it.
#include "ompi/mca/pml/nbx/component.hpp"
#include "ompi/mca/pml/nbx/glue/core.h"
#include "ompi/mca/pml/nbx/herald.hpp"
#include "opal/mca/common/nbx/parameters.hpp"

using namespace nbx::pml;

namespace {

// Not a static object: a program that exits without finalizing must not tear UCX down under other threads.
Component *component = nullptr;
std::optional<nbx::Reason> mistake_in_parameters;

// Half a message cannot be taken back, so running out of memory ends the job.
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
auto with_ownership(Body body) noexcept
{
    const std::lock_guard owner{component->driver().ownership()};
    return guarded(body);
}

Communicator &from(nbx_communicator_t *handle) noexcept
{
    return *reinterpret_cast<Communicator *>(handle);
}

// The end of a call that has started an operation.
[[gnu::always_inline]] inline nbx_start_t leave(Operation &operation, bool blocks)
{
    if (blocks) {
        component->driver().wait([&] { return operation.is_finished; });
        component->driver().complete_requests();
    }
    operation.has_request = !operation.is_finished;
    return operation.is_finished ? NBX_FINISHED : NBX_PENDING;
}

// NBX_UNREACHABLE means here that there is no link yet.
nbx_start_t send_if_linked(Communicator &communicator, Operation &send, bool blocks) noexcept
{
    return with_ownership([&] {
        Link *link = communicator.link(send.rank);
        if (link == nullptr) [[unlikely]] {
            return NBX_UNREACHABLE;
        }
        link->send(communicator.envelope_for(send.tag), send, blocks);
        // Programs expect a message to themselves to have arrived, as it has on ob1.
        if (link->is_to_self()) [[unlikely]] {
            component->engine().worker().poll();
            component->driver().complete_requests();
        }
        return leave(send, blocks);
    });
}

} // namespace

void nbx_pml_register_tidily(const nbx_parameter_table_t *table)
{
    mistake_in_parameters = nbx::register_parameters(*table);
}

void nbx_pml_tell_of_abi_mismatch(const char *mismatch)
{
    guarded([&] { tell_of_misfit(mismatch); });
}

// When pml/nbx has been named there is no other, so a failure waits until the ranks can tell of it together.
int nbx_pml_start(const nbx_pml_parameters_t *parameters, bool is_named)
{
    return guarded([&] {
        auto started = Component::start(*parameters);
        if (started) {
            component = started->release();
            return component->priority().value;
        }
        if (!is_named) {
            tell_of_stepping_aside(started.reason());
        }
        return is_named ? 0 : -1;
    });
}

void nbx_pml_verify_job(void)
{
    guarded([] {
        if (component == nullptr) {
            end_job_with_grievances();
        }
        component->verify_job();
        if (const auto &notice = component->notice() ? component->notice() : mistake_in_parameters) {
            tell_of_notice(*notice);
        }
    });
}

bool nbx_pml_verify_stranger(nbx_process_name_t process)
{
    return guarded([&] { return component->verify_stranger(process); });
}

void nbx_pml_stop(void)
{
    delete std::exchange(component, nullptr);
}

nbx_communicator_t *nbx_pml_add_communicator(ompi_communicator_t *comm, nbx_context_id_t context, int rank,
                                             int remote_size)
{
    // The first communicator of a later session may come with a higher thread level.
    return with_ownership([&] {
        if (nbx_thread_multiple()) {
            component->driver().ownership().expect_threads();
        }
        Communicator &added =
            component->engine().add(std::make_unique<Communicator>(comm, context, rank, remote_size));
        return reinterpret_cast<nbx_communicator_t *>(&added);
    });
}

void nbx_pml_remove_communicator(nbx_communicator_t *communicator)
{
    if (component != nullptr) {
        with_ownership([&] { component->engine().remove(from(communicator)); });
    }
}

void nbx_pml_tell_of_last_communicator(uint32_t limit)
{
    guarded([&] {
        tell_of_notice({nbx::Cause::communicator_limit, "making a communicator",
                        "this is the last, so making another will fail",
                        "pml_nbx_max_communicators=" + std::to_string(limit)});
    });
}

bool nbx_pml_try_send(nbx_communicator_t *communicator, int rank, int tag, const void *data, size_t size,
                      bool blocks)
{
    return with_ownership([&] {
        Link *link = from(communicator).link(rank);
        return link != nullptr && !link->is_to_self() &&
               link->try_send(from(communicator).envelope_for(tag),
                              {static_cast<const std::byte *>(data), size}, blocks);
    });
}

[[gnu::flatten]] nbx_start_t nbx_pml_send(nbx_communicator_t *communicator, nbx_operation_t *send,
                                          bool blocks)
{
    const nbx_start_t start = send_if_linked(from(communicator), *send, blocks);
    if (start == NBX_UNREACHABLE &&
        guarded([&] { return component->connect(from(communicator), send->rank); })) {
        return send_if_linked(from(communicator), *send, blocks);
    }
    return start;
}

nbx_start_t nbx_pml_post_receive(nbx_communicator_t *communicator, nbx_operation_t *receive)
{
    return with_ownership([&] {
        component->engine().post(from(communicator), *receive);
        return leave(*receive, false);
    });
}

void nbx_pml_receive(nbx_communicator_t *communicator, nbx_operation_t *receive)
{
    with_ownership([&] {
        component->engine().post(from(communicator), *receive);
        leave(*receive, true);
    });
}

void nbx_pml_cancel(nbx_communicator_t *communicator, nbx_operation_t *operation)
{
    with_ownership([&] { component->engine().cancel(from(communicator), *operation); });
}

bool nbx_pml_probe(nbx_communicator_t *communicator, int source, int tag, bool blocks, nbx_outcome_t *outcome,
                   nbx_arrival_t **taken)
{
    return with_ownership([&] {
        Arrival *arrival = nullptr;
        component->driver().wait([&] {
            arrival = from(communicator).find(source, tag);
            return arrival != nullptr || !blocks;
        });
        if (arrival == nullptr) {
            return false;
        }
        *outcome = {arrival->offer.envelope.source, arrival->offer.envelope.tag, arrival->offer.size, false,
                    false};
        if (taken != nullptr) {
            *taken = reinterpret_cast<nbx_arrival_t *>(from(communicator).take(*arrival).release());
        }
        return true;
    });
}

nbx_start_t nbx_pml_receive_taken(nbx_arrival_t *taken, nbx_operation_t *receive, bool blocks)
{
    return with_ownership([&] {
        component->engine().deliver(ArrivalPtr{reinterpret_cast<Arrival *>(taken)}, *receive);
        return leave(*receive, blocks);
    });
}

int nbx_pml_progress(void)
{
    return component != nullptr ? static_cast<int>(component->driver().poll()) : 0;
}
