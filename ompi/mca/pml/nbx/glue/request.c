/* SPDX-License-Identifier: BSD-3-Clause */
/* Requests. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"

#include <stdatomic.h>
#include <stdio.h>

typedef struct nbx_request {
    ompi_request_t super;
    nbx_operation_t operation;
    nbx_call_t call;
    /* The program, and the core while it runs the operation. ompi_request_complete still reads a request
     * after the program can see it complete, and free it. */
    atomic_int holders;
    void *attached;
    struct nbx_request *next_spare;
    opal_convertor_t convertor;
} nbx_request_t;

/* Not an opal_free_list, whose inline code needs the compiler flags that Open MPI was built with. */
static nbx_request_t *spare_requests;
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

static void recycle(nbx_request_t *request)
{
    OMPI_REQUEST_FINI(&request->super)
    nbx_release_handles(&request->call);
    OPAL_THREAD_LOCK(&spare_requests_lock);
    request->next_spare = spare_requests;
    spare_requests = request;
    OPAL_THREAD_UNLOCK(&spare_requests_lock);
}

static inline void let_go(nbx_request_t *request)
{
    if (add_holders(request, -1) == 0) {
        recycle(request);
    }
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
    OBJ_CONSTRUCT(&spare_requests_lock, opal_mutex_t);
    requests_made = 0;
}

void nbx_requests_finalize(void)
{
    size_t leaked = requests_made;
    for (; spare_requests != NULL; --leaked) {
        nbx_request_t *request = spare_requests;
        spare_requests = request->next_spare;
        OBJ_RELEASE(request);
    }
    if (nbx_pml_parameters.request_leak_check && leaked != 0) {
        char line[128];
        snprintf(line, sizeof line, "pml/nbx rank %u: requests never completed or never freed: %zu",
                 (uint32_t)nbx_own_name(), leaked);
        nbx_print(line);
    }
    OBJ_DESTRUCT(&spare_requests_lock);
}

__attribute__((cold, noinline)) static nbx_request_t *make_request(void)
{
    nbx_request_t *request = OBJ_NEW(nbx_request_t);
    requests_made += request != NULL ? 1 : 0;
    return request;
}

static nbx_request_t *take_request(const nbx_call_t *call, bool is_persistent)
{
    OPAL_THREAD_LOCK(&spare_requests_lock);
    nbx_request_t *request = spare_requests;
    if (request != NULL) {
        spare_requests = request->next_spare;
    } else {
        request = make_request();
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
    /* Any other request is started at once. */
    atomic_store_explicit(&request->holders, is_persistent ? 1 : 2, memory_order_relaxed);
    nbx_hold_handles(call);
    return request;
}

__attribute__((noinline)) static void complete(nbx_request_t *request, int error)
{
    nbx_forget(&request->operation);
    if (request->attached != NULL) {
        NBX_BSEND_FREE(request->call.comm, request->attached);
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

static nbx_start_t start_operation(nbx_request_t *request, const nbx_call_t *call, nbx_arrival_t *taken)
{
    nbx_communicator_t *communicator = nbx_communicator_of(call->comm);
    if (call->is_send) {
        return nbx_pml_send(communicator, &request->operation, false);
    }
    return taken != NULL ? nbx_pml_receive_taken(taken, &request->operation, false)
                         : nbx_pml_post_receive(communicator, &request->operation);
}

/* `call` equals the request's, but may be known to the compiler. The request is complete if this fails. */
static int start(nbx_request_t *request, const nbx_call_t *call, nbx_arrival_t *taken)
{
    request->super.req_complete = REQUEST_PENDING;
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    nbx_describe(call, &request->operation, &request->convertor);
    int error = OMPI_SUCCESS;
    if (OPAL_UNLIKELY(call->mode == MCA_PML_BASE_SEND_BUFFERED)) {
        error = nbx_send_buffered(&request->call);
    } else {
        const nbx_start_t started = start_operation(request, call, taken);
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
    const int error = start(request, call, taken);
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
            nbx_request_t *request = (nbx_request_t *)handles[index];
            add_holders(request, 1);
            const int error = start(request, &request->call, NULL);
            first_error = first_error != OMPI_SUCCESS ? first_error : error;
        }
    }
    return first_error;
}
