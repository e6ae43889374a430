/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"

#include "opal/mca/common/nbx/glue/request_pool.h"

#include <stdio.h>

typedef struct nbx_request {
    ompi_request_t super;
    nbx_operation_t operation;
    nbx_call_t call;
    atomic_int holders; /* see nbx_add_holders */
    nbx_request_pool_t *pool;
    opal_convertor_t convertor;
} nbx_request_t;

/* Threads that use different communicators seldom share one of these. A wait writes even to a request that is
 * complete, so Open MPI's own empty request would be a point of contention too. */
typedef struct {
    nbx_request_pool_t pool;
    ompi_request_t completed;
} __attribute__((aligned(128))) nbx_request_shard_t;

enum { SHARD_COUNT = 16 };
static nbx_request_shard_t shards[SHARD_COUNT];

static nbx_request_shard_t *shard_for(const ompi_communicator_t *comm)
{
    return &shards[opal_using_threads() ? (unsigned)comm->c_f_to_c_index % SHARD_COUNT : 0];
}

static nbx_request_t *request_of(const nbx_operation_t *operation)
{
    return (nbx_request_t *)((char *)operation - offsetof(nbx_request_t, operation));
}

static void recycle(nbx_request_t *request)
{
    OMPI_REQUEST_FINI(&request->super)
    nbx_release_handles(&request->call);
    nbx_request_pool_return(request->pool, &request->super.super.super);
}

static inline void release(nbx_request_t *request)
{
    if (nbx_add_holders(&request->holders, -1) == 0) {
        recycle(request);
    }
}

static int request_free(ompi_request_t **handle)
{
    nbx_request_t *request = (nbx_request_t *)*handle;
    *handle = MPI_REQUEST_NULL;
    release(request);
    return OMPI_SUCCESS;
}

static int forget_request(ompi_request_t **handle)
{
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

/* Makes the request of a finished send pending again, until the receiver says whether it has dropped it. */
static void recall(nbx_request_t *request)
{
    while (!REQUEST_COMPLETE(&request->super)) {
        opal_progress(); /* another thread is completing it */
    }
    nbx_add_holders(&request->holders, 1);
    request->super.req_complete = REQUEST_PENDING;
    nbx_pml_recall(nbx_communicator_of(request->call.comm), &request->operation);
}

static int request_cancel(ompi_request_t *handle, int is_complete)
{
    nbx_request_t *request = (nbx_request_t *)handle;
    (void)is_complete;
    if (handle->req_state == OMPI_REQUEST_ACTIVE && request->call.mode != MCA_PML_BASE_SEND_BUFFERED) {
        nbx_prepare_for_message();
        if (nbx_pml_cancel(nbx_communicator_of(request->call.comm), &request->operation)) {
            recall(request);
        }
    }
    return OMPI_SUCCESS;
}

static void request_construct(nbx_request_t *request)
{
    request->super.req_type = OMPI_REQUEST_PML;
    request->super.req_start = nbx_requests_start;
    request->super.req_free = request_free;
    request->super.req_cancel = request_cancel;
}

static OBJ_CLASS_INSTANCE(nbx_request_t, ompi_request_t, request_construct, NULL);

static void *make_request(void)
{
    return OBJ_NEW(nbx_request_t);
}

ompi_request_t *nbx_completed_request(const ompi_communicator_t *comm)
{
    return opal_using_threads() ? &shard_for(comm)->completed : &ompi_request_empty;
}

void nbx_requests_init(void)
{
    for (nbx_request_shard_t *shard = shards; shard != shards + SHARD_COUNT; ++shard) {
        nbx_request_pool_init(&shard->pool, make_request);
        ompi_request_t *completed = &shard->completed;
        OBJ_CONSTRUCT(completed, ompi_request_t);
        completed->req_type = OMPI_REQUEST_NULL;
        completed->req_state = OMPI_REQUEST_ACTIVE;
        completed->req_complete = REQUEST_COMPLETED;
        completed->req_status = (ompi_status_public_t){.MPI_SOURCE = MPI_PROC_NULL, .MPI_TAG = MPI_ANY_TAG};
        completed->req_free = forget_request;
    }
}

void nbx_requests_finalize(void)
{
    size_t leaked = 0;
    for (nbx_request_shard_t *shard = shards; shard != shards + SHARD_COUNT; ++shard) {
        leaked += nbx_request_pool_finalize(&shard->pool);
        /* Open MPI's table of Fortran handles ends along with us, and may have gone already. */
        shard->completed.req_f_to_c_index = MPI_UNDEFINED;
        shard->completed.req_state = OMPI_REQUEST_INVALID;
        OBJ_DESTRUCT(&shard->completed);
    }
    if (nbx_pml_parameters.request_leak_check && leaked != 0) {
        char line[128];
        snprintf(line, sizeof line, "pml/nbx rank %u: requests never completed or never freed: %zu",
                 nbx_rank_in_job(nbx_own_name()), leaked);
        nbx_print(line);
    }
}

static nbx_request_t *take_request(const nbx_call_t *call, bool is_persistent)
{
    nbx_request_pool_t *pool = &shard_for(call->comm)->pool;
    nbx_request_t *request = nbx_request_pool_take(pool);
    if (request == NULL) {
        return NULL;
    }
    OMPI_REQUEST_INIT(&request->super, is_persistent)
    request->super.req_status = ompi_status_empty;
    request->super.req_mpi_object.comm = call->comm;
    request->call = *call;
    request->pool = pool;
    request->operation.attached = NULL;
    /* A request that is not persistent starts at once, so the core holds it from the beginning. */
    atomic_store_explicit(&request->holders, is_persistent ? 1 : 2, memory_order_relaxed);
    nbx_hold_handles(call);
    return request;
}

void nbx_pml_release_attached(nbx_operation_t *operation)
{
    if (OPAL_UNLIKELY(operation->attached != NULL)) {
        NBX_BSEND_FREE(operation->comm, operation->attached);
        operation->attached = NULL;
    }
}

bool nbx_pml_request_is_awaited(const nbx_operation_t *operation)
{
    return request_of(operation)->super.req_complete != REQUEST_PENDING;
}

__attribute__((noinline)) static void complete(nbx_request_t *request, int error)
{
    nbx_clean_up_operation(&request->operation);
    nbx_pml_release_attached(&request->operation);
    ompi_status_public_t *status = &request->super.req_status;
    const int truncation = nbx_fill_status(status, &request->operation.outcome);
    const int outcome = error != OMPI_SUCCESS ? error : truncation;
    /* Writes only a change, because the thread that completed the previous start may still be reading it. */
    if (status->MPI_ERROR != outcome) {
        status->MPI_ERROR = outcome;
    }
    nbx_add_holders(&request->holders, 0); /* orders these writes before the next start */
    ompi_request_complete(&request->super, true);
    release(request);
}

void nbx_pml_request_complete(nbx_operation_t *operation)
{
    complete(request_of(operation), OMPI_SUCCESS);
}

static nbx_start_t start_operation(nbx_request_t *request, const nbx_call_t *call,
                                   nbx_unexpected_message_t *matched)
{
    nbx_communicator_t *communicator = nbx_communicator_of(call->comm);
    if (call->is_send) {
        return nbx_pml_send(communicator, &request->operation, false);
    }
    return matched != NULL ? nbx_pml_receive_matched(communicator, matched, &request->operation, false)
                           : nbx_pml_post_receive(communicator, &request->operation);
}

/* `call` equals request->call, but the compiler may know its values. A start that fails completes the
 * request. */
static int start(nbx_request_t *request, const nbx_call_t *call, nbx_unexpected_message_t *matched)
{
    nbx_prepare_for_message();
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    nbx_prepare_operation(call, &request->operation, &request->convertor);
    int error = OMPI_SUCCESS;
    if (OPAL_UNLIKELY(call->mode == MCA_PML_BASE_SEND_BUFFERED)) {
        error = nbx_send_buffered(&request->call);
    } else {
        const nbx_start_t started = start_operation(request, call, matched);
        if (started == NBX_PENDING) {
            return OMPI_SUCCESS;
        }
        error = started == NBX_UNREACHABLE ? OMPI_ERR_UNREACH : OMPI_SUCCESS;
    }
    complete(request, error);
    return error;
}

int nbx_request_begin(const nbx_call_t *call, nbx_unexpected_message_t *matched, ompi_request_t **handle)
{
    nbx_request_t *request = take_request(call, false);
    if (request == NULL) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    *handle = &request->super;
    const int error = start(request, call, matched);
    if (error != OMPI_SUCCESS) {
        request_free(handle);
    }
    return error;
}

/* The two most common requests have all of their path compiled here, with the call in registers. */

__attribute__((flatten)) int nbx_request_begin_send(const void *address, size_t count, ompi_datatype_t *type,
                                                    int rank, int tag, mca_pml_base_send_mode_t mode,
                                                    ompi_communicator_t *comm, ompi_request_t **handle)
{
    return nbx_request_begin(&(nbx_call_t){(void *)address, count, type, comm, rank, tag, true, mode}, NULL,
                             handle);
}

__attribute__((flatten)) int nbx_request_begin_receive(void *address, size_t count, ompi_datatype_t *type,
                                                       int rank, int tag, ompi_communicator_t *comm,
                                                       ompi_request_t **handle)
{
    return nbx_request_begin(
        &(nbx_call_t){address, count, type, comm, rank, tag, false, MCA_PML_BASE_SEND_STANDARD}, NULL,
        handle);
}

int nbx_send_detached(const nbx_call_t *call, void *attached)
{
    nbx_request_t *request = take_request(call, false);
    if (request == NULL) {
        if (attached != NULL) {
            NBX_BSEND_FREE(call->comm, attached);
        }
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    request->operation.attached = attached;
    const int error = start(request, call, NULL);
    release(request);
    return error;
}

int nbx_request_make_persistent(const nbx_call_t *call, ompi_request_t **handle)
{
    nbx_request_t *request = take_request(call, true);
    *handle = request != NULL ? &request->super : MPI_REQUEST_NULL;
    return request != NULL ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

/* A start that fails also fails the wait, since Open MPI 4.1 drops what this returns. */
int nbx_requests_start(size_t count, ompi_request_t **handles)
{
    int first_error = OMPI_SUCCESS;
    for (size_t index = 0; index < count; ++index) {
        if (handles[index] != NULL && handles[index]->req_type == OMPI_REQUEST_PML) {
            nbx_request_t *request = (nbx_request_t *)handles[index];
            nbx_add_holders(&request->holders, 1);
            const int error = start(request, &request->call, NULL);
            first_error = first_error != OMPI_SUCCESS ? first_error : error;
        }
    }
    return first_error;
}
