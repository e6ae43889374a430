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
    void *attached;
    opal_convertor_t convertor;
} nbx_request_t;

static nbx_request_pool_t pool;

static void recycle(nbx_request_t *request)
{
    OMPI_REQUEST_FINI(&request->super)
    nbx_release_handles(&request->call);
    nbx_request_pool_return(&pool, &request->super.super.super);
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

static int request_cancel(ompi_request_t *handle, int is_complete)
{
    nbx_request_t *request = (nbx_request_t *)handle;
    (void)is_complete;
    if (handle->req_state == OMPI_REQUEST_ACTIVE && request->call.mode != MCA_PML_BASE_SEND_BUFFERED) {
        nbx_pml_cancel(nbx_communicator_of(request->call.comm), &request->operation);
        nbx_pml_progress(); /* callers inside Open MPI expect a cancelled receive to be complete */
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

void nbx_requests_init(void)
{
    nbx_request_pool_init(&pool, make_request);
}

void nbx_requests_finalize(void)
{
    const size_t leaked = nbx_request_pool_finalize(&pool);
    if (nbx_pml_parameters.request_leak_check && leaked != 0) {
        char line[128];
        snprintf(line, sizeof line, "pml/nbx rank %u: requests never completed or never freed: %zu",
                 nbx_rank_in_job(nbx_own_name()), leaked);
        nbx_print(line);
    }
}

static nbx_request_t *take_request(const nbx_call_t *call, bool is_persistent)
{
    nbx_request_t *request = nbx_request_pool_take(&pool);
    if (request == NULL) {
        return NULL;
    }
    OMPI_REQUEST_INIT(&request->super, is_persistent)
    request->super.req_status = ompi_status_empty;
    request->super.req_mpi_object.comm = call->comm;
    request->call = *call;
    request->attached = NULL;
    /* A request that is not persistent starts at once, so the core holds it from the beginning. */
    atomic_store_explicit(&request->holders, is_persistent ? 1 : 2, memory_order_relaxed);
    nbx_hold_handles(call);
    return request;
}

__attribute__((noinline)) static void complete(nbx_request_t *request, int error)
{
    nbx_clean_up_operation(&request->operation);
    if (request->attached != NULL) {
        NBX_BSEND_FREE(request->call.comm, request->attached);
    }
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
    complete((nbx_request_t *)((char *)operation - offsetof(nbx_request_t, operation)), OMPI_SUCCESS);
}

static nbx_start_t start_operation(nbx_request_t *request, const nbx_call_t *call,
                                   nbx_unexpected_message_t *matched)
{
    nbx_communicator_t *communicator = nbx_communicator_of(call->comm);
    if (call->is_send) {
        return nbx_pml_send(communicator, &request->operation, false);
    }
    return matched != NULL ? nbx_pml_receive_matched(matched, &request->operation, false)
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
    request->attached = attached;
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
