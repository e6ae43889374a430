/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue's files share. The glue is C because Open MPI's headers are not valid C++. */
#pragma once

#include "ompi_config.h"

#include "ompi/communicator/communicator.h"
#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/pml/pml.h"
#include "ompi/request/request.h"
#include "opal/datatype/opal_convertor.h"

#include "opal/mca/common/nbx/glue/compat.h"
#include "opal/mca/common/nbx/glue/counters.h"
#include "opal/mca/common/nbx/glue/services.h" /* ahead of the pragma, since another library defines these */

#pragma GCC visibility push(hidden)

#include "ompi/mca/pml/nbx/api/core.h"
#include "ompi/mca/pml/nbx/glue/services.h"

_Static_assert(NBX_ANY == MPI_ANY_SOURCE, "the core has its own name for a wildcard");
_Static_assert(NBX_ANY == MPI_ANY_TAG, "the core has its own name for a wildcard");

extern nbx_pml_parameters_t nbx_pml_parameters;
void nbx_pml_parameters_register(const mca_base_component_t *component);
extern nbx_counter_table_t nbx_pml_counter_table;

/* Each fills in its part of the function table. */
void nbx_add_membership(mca_pml_base_module_t *module);
void nbx_add_sends_and_receives(mca_pml_base_module_t *module);
void nbx_add_probes(mca_pml_base_module_t *module);

static inline nbx_communicator_t *nbx_communicator_of(const ompi_communicator_t *comm)
{
    return (nbx_communicator_t *)comm->c_pml_comm;
}

/* The arguments of a send or a receive. */
typedef struct {
    void *address;
    size_t count;
    ompi_datatype_t *type;
    ompi_communicator_t *comm;
    int rank;
    int tag;
    bool is_send;
    mca_pml_base_send_mode_t mode; /* standard for a receive */
} nbx_call_t;

/* The program may free a communicator or a datatype that an operation still uses. */
static inline void nbx_hold_handles(const nbx_call_t *call)
{
    OBJ_RETAIN(call->comm);
    if (!ompi_datatype_is_predefined(call->type)) {
        OBJ_RETAIN(call->type);
    }
}

static inline void nbx_release_handles(const nbx_call_t *call)
{
    ompi_datatype_t *type = call->type;
    ompi_communicator_t *comm = call->comm;
    if (!ompi_datatype_is_predefined(type)) {
        OBJ_RELEASE(type);
    }
    OBJ_RELEASE(comm);
}

/* Buffers */

void nbx_describe_buffer(const nbx_call_t *call, nbx_pml_buffer_t *buffer, opal_convertor_t *convertor);

/* Whether the buffer is one block of host memory. */
static inline bool nbx_is_plain(const nbx_call_t *call)
{
    const opal_datatype_t *type = &call->type->super;
    return (type->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0 &&
           type->ub - type->lb == (ptrdiff_t)type->size &&
           !(OPAL_UNLIKELY(nbx_may_see_devices) &&
             nbx_is_device_memory((char *)call->address + type->true_lb));
}

/* The fast path: a contiguous eager message for which the shared-memory queue or UCX has room. */
static inline bool nbx_try_eager_send(const nbx_call_t *call, bool blocks)
{
    const opal_datatype_t *type = &call->type->super;
    return call->mode == MCA_PML_BASE_SEND_STANDARD && nbx_is_plain(call) &&
           nbx_pml_try_send(nbx_communicator_of(call->comm), call->rank, call->tag,
                            (char *)call->address + type->true_lb, call->count * type->size, blocks);
}

/* Constructs the convertor only if the buffer needs one. nbx_clean_up_operation destroys it. */
static inline void nbx_prepare_operation(const nbx_call_t *call, nbx_operation_t *operation,
                                         opal_convertor_t *convertor)
{
    const opal_datatype_t *type = &call->type->super;
    operation->buffer =
        (nbx_pml_buffer_t){.base = (char *)call->address + type->true_lb, .size = call->count * type->size};
    operation->comm = call->comm;
    operation->rank = call->rank;
    operation->tag = call->tag;
    operation->is_send = call->is_send;
    operation->is_synchronous = call->mode == MCA_PML_BASE_SEND_SYNCHRONOUS;
    operation->is_posted = operation->is_finished = operation->has_request = false;
    operation->is_waiting = operation->lacks_room = operation->is_unanswered = false;
    operation->number = 0;
    operation->outcome = (nbx_outcome_t){.source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG};
    if (OPAL_UNLIKELY(!nbx_is_plain(call))) {
        const nbx_call_t copy = *call; /* lets the original stay in registers */
        nbx_describe_buffer(&copy, &operation->buffer, convertor);
    }
}

static inline void nbx_clean_up_operation(nbx_operation_t *operation)
{
    if (OPAL_UNLIKELY(operation->buffer.convertor != NULL)) {
        OBJ_DESTRUCT(operation->buffer.convertor);
        operation->buffer.convertor = NULL;
    }
}

/* The same pair for a blocking call. Only another thread could free its handles before it returns. */
static inline void nbx_begin_blocking(const nbx_call_t *call, nbx_operation_t *operation,
                                      opal_convertor_t *convertor)
{
    if (opal_using_threads()) {
        nbx_hold_handles(call);
    }
    nbx_prepare_operation(call, operation, convertor);
}

static inline void nbx_end_blocking(const nbx_call_t *call, nbx_operation_t *operation)
{
    nbx_clean_up_operation(operation);
    if (opal_using_threads()) {
        nbx_release_handles(call);
    }
}

/* Returns the error, and leaves MPI_ERROR alone, as MPI requires of a call that has one status. */
static inline int nbx_fill_status(ompi_status_public_t *status, const nbx_outcome_t *outcome)
{
    if (status != MPI_STATUS_IGNORE) {
        status->MPI_SOURCE = outcome->source;
        status->MPI_TAG = outcome->tag;
        status->_ucount = outcome->bytes;
        status->_cancelled = outcome->is_cancelled;
    }
    return outcome->is_truncated ? MPI_ERR_TRUNCATE : MPI_SUCCESS;
}

/* Requests */

void nbx_requests_init(void);
void nbx_requests_finalize(void);
/* For a send that has ended before it needed a request. Freeing it does nothing. */
ompi_request_t *nbx_completed_request(const ompi_communicator_t *comm);
/* `matched` is the message that a matched probe has returned, or NULL. */
int nbx_request_begin(const nbx_call_t *call, nbx_unexpected_message_t *matched, ompi_request_t **handle);
int nbx_request_begin_send(const void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                           mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **handle);
int nbx_request_begin_receive(void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                              ompi_communicator_t *comm, ompi_request_t **handle);
int nbx_request_make_persistent(const nbx_call_t *call, ompi_request_t **handle);
/* A send that nobody waits for. When it ends it frees `attached`, if any: its part of the attached buffer. */
int nbx_send_detached(const nbx_call_t *call, void *attached);
int nbx_requests_start(size_t count, ompi_request_t **handles);

/* Copies the data into the attached buffer, and starts a detached send from there. */
int nbx_send_buffered(const nbx_call_t *call);

#pragma GCC visibility pop
