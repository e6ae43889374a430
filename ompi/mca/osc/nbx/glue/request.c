/* SPDX-License-Identifier: BSD-3-Clause */
/* The requests of MPI_Rput and its kin. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "opal/mca/common/nbx/glue/request_pool.h"

typedef struct {
    ompi_request_t super;
    nbx_completion_t completion;
    atomic_int holders;
} nbx_request_t;

static nbx_request_pool_t pool;

static void recycle(nbx_request_t *request)
{
    OMPI_REQUEST_FINI(&request->super)
    nbx_request_pool_return(&pool, &request->super.super.super);
}

static void let_go(nbx_request_t *request)
{
    if (nbx_add_holders(&request->holders, -1) == 0) {
        recycle(request);
    }
}

static int request_free(ompi_request_t **handle)
{
    let_go((nbx_request_t *)*handle);
    *handle = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

/* MPI forbids cancelling a one-sided request. */
static int request_cancel(ompi_request_t *request, int complete)
{
    (void)request;
    (void)complete;
    return MPI_ERR_REQUEST;
}

static void request_construct(nbx_request_t *request)
{
    request->super.req_type = OMPI_REQUEST_WIN;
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
    nbx_request_pool_finalize(&pool);
}

int nbx_access_with_request(ompi_win_t *win, nbx_access_t *access, ompi_request_t **handle)
{
    nbx_request_t *request = nbx_request_pool_take(&pool);
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    OMPI_REQUEST_INIT(&request->super, false)
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    request->super.req_status = ompi_status_empty;
    request->super.req_mpi_object.win = win;
    request->completion = (nbx_completion_t){.unfinished_parts = 1};
    atomic_store_explicit(&request->holders, 2, memory_order_relaxed);
    access->completion = &request->completion;

    const int error = nbx_access(nbx_window_of(win), access);
    *handle = error == MPI_SUCCESS ? &request->super : MPI_REQUEST_NULL;
    /* If communication broke in the middle of the call, earlier parts still point here. */
    if (error != MPI_SUCCESS && request->completion.unfinished_parts == 1) {
        recycle(request);
    }
    return error;
}

void nbx_request_complete(nbx_completion_t *completion)
{
    nbx_request_t *request = (nbx_request_t *)((char *)completion - offsetof(nbx_request_t, completion));

    request->super.req_status.MPI_ERROR = completion->error;
    ompi_request_complete(&request->super, true);
    let_go(request);
}
