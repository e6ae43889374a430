/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"
#include "opal/class/opal_list.h"

#include <stdatomic.h>
#include <stdio.h>

typedef struct {
    ompi_request_t super;
    nbx_operation_t operation;
    nbx_call_t call;
    /* The program, and the core while it runs the operation. ompi_request_complete still reads a request
     * after the program can see it complete, and free it. */
    atomic_int holders;
    void *attached;
    opal_convertor_t convertor;
} nbx_request_t;

/* Not an opal_free_list, whose inline code needs the compiler flags that Open MPI was built with. */
static opal_list_t spare_requests;
static opal_mutex_t spare_requests_lock;
static size_t requests_made;

/* Returns the new count. */
static int add_holders(nbx_request_t *request, int change)
{
    if (opal_using_threads()) {
        return atomic_fetch_add(&request->holders, change) + change;
    }
    const int holders = atomic_load_explicit(&request->holders, memory_order_relaxed) + change;
    atomic_store_explicit(&request->holders, holders, memory_order_relaxed);
    return holders;
}

static void let_go(nbx_request_t *request)
{
    if (add_holders(request, -1) != 0) {
        return;
    }
    OMPI_REQUEST_FINI(&request->super)
    nbx_release_handles(&request->call);
    OPAL_THREAD_LOCK(&spare_requests_lock);
    opal_list_prepend(&spare_requests, &request->super.super.super);
    OPAL_THREAD_UNLOCK(&spare_requests_lock);
}

static int request_free(ompi_request_t **handle)
{
    nbx_request_t *request = (nbx_request_t *)*handle;
    *handle = MPI_REQUEST_NULL;
    let_go(request);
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

void nbx_requests_init(void)
{
    OBJ_CONSTRUCT(&spare_requests, opal_list_t);
    OBJ_CONSTRUCT(&spare_requests_lock, opal_mutex_t);
    requests_made = 0;
}

void nbx_requests_finalize(void)
{
    const size_t leaked = requests_made - opal_list_get_size(&spare_requests);
    if (nbx_pml_parameters.request_leak_check && leaked != 0) {
        char line[128];
        snprintf(line, sizeof line, "pml/nbx rank %u: requests never completed or never freed: %zu",
                 (uint32_t)nbx_own_name(), leaked);
        nbx_print(line);
    }
    OPAL_LIST_DESTRUCT(&spare_requests);
    OBJ_DESTRUCT(&spare_requests_lock);
}

static nbx_request_t *take_request(const nbx_call_t *call, bool is_persistent)
{
    OPAL_THREAD_LOCK(&spare_requests_lock);
    nbx_request_t *request = (nbx_request_t *)opal_list_remove_first(&spare_requests);
    if (request == NULL && (request = OBJ_NEW(nbx_request_t)) != NULL) {
        ++requests_made;
    }
    OPAL_THREAD_UNLOCK(&spare_requests_lock);
    if (request == NULL) {
        return NULL;
    }
    OMPI_REQUEST_INIT(&request->super, is_persistent)
    request->super.req_status = ompi_status_empty;
    request->super.req_mpi_object.comm = call->comm;
    request->call = *call;
    request->attached = NULL;
    atomic_store_explicit(&request->holders, 1, memory_order_relaxed);
    nbx_hold_handles(call);
    return request;
}

static void complete(nbx_request_t *request, int error)
{
    nbx_forget(&request->operation);
    if (request->attached != NULL) {
        mca_pml_base_bsend_request_free(request->attached);
    }
    ompi_status_public_t *status = &request->super.req_status;
    const int truncation = nbx_fill_status(status, &request->operation.outcome);
    const int outcome = error != OMPI_SUCCESS ? error : truncation;
    if (status->MPI_ERROR != outcome) { /* the last start's completer may still be reading it */
        status->MPI_ERROR = outcome;
    }
    add_holders(request, 0); /* orders all this before the next start, whatever Open MPI does */
    ompi_request_complete(&request->super, true);
    let_go(request);
}

void nbx_pml_request_complete(nbx_operation_t *operation)
{
    complete((nbx_request_t *)((char *)operation - offsetof(nbx_request_t, operation)), OMPI_SUCCESS);
}

static nbx_start_t start_operation(nbx_request_t *request, nbx_arrival_t *taken)
{
    nbx_communicator_t *communicator = nbx_communicator_of(request->call.comm);
    if (request->call.is_send) {
        return nbx_pml_send(communicator, &request->operation, false);
    }
    return taken != NULL ? nbx_pml_receive_taken(taken, &request->operation, false)
                         : nbx_pml_receive(communicator, &request->operation, false);
}

/* The request is complete if this fails. */
static int start(nbx_request_t *request, nbx_arrival_t *taken)
{
    add_holders(request, 1);
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    nbx_describe(&request->call, &request->operation, &request->convertor);
    int error = OMPI_SUCCESS;
    if (OPAL_UNLIKELY(request->call.mode == MCA_PML_BASE_SEND_BUFFERED)) {
        error = nbx_send_buffered(&request->call);
    } else {
        const nbx_start_t started = start_operation(request, taken);
        if (started == NBX_PENDING) {
            return OMPI_SUCCESS;
        }
        error = started == NBX_UNREACHABLE ? OMPI_ERR_UNREACH : OMPI_SUCCESS;
    }
    complete(request, error);
    return error;
}

int nbx_request_begin(const nbx_call_t *call, nbx_arrival_t *taken, ompi_request_t **handle)
{
    nbx_request_t *request = take_request(call, false);
    if (request == NULL) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    *handle = &request->super;
    const int error = start(request, taken);
    if (error != OMPI_SUCCESS) {
        request_free(handle);
    }
    return error;
}

int nbx_send_detached(const nbx_call_t *call, void *attached)
{
    nbx_request_t *request = take_request(call, false);
    if (request == NULL) {
        if (attached != NULL) {
            mca_pml_base_bsend_request_free(attached);
        }
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    request->attached = attached;
    const int error = start(request, NULL);
    let_go(request);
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
            const int error = start((nbx_request_t *)handles[index], NULL);
            first_error = first_error != OMPI_SUCCESS ? first_error : error;
        }
    }
    return first_error;
}
