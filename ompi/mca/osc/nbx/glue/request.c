/* SPDX-License-Identifier: BSD-3-Clause */
/* The requests of MPI_Rput and its kin. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "opal/class/opal_list.h"

#include <sched.h>
#include <stdatomic.h>

typedef enum { RUNNING, FREED_EARLY, COMPLETING, LET_GO } stage_t;

typedef struct {
    ompi_request_t super;
    nbx_completion_t completion;
    _Atomic stage_t stage;
} nbx_request_t;

/* Not an opal_free_list, whose inline code needs the compiler flags that Open MPI was built with. */
static opal_list_t spare_requests;
static opal_mutex_t spare_requests_lock;

static void recycle(ompi_request_t *request)
{
    OMPI_REQUEST_FINI(request)
    OPAL_THREAD_LOCK(&spare_requests_lock);
    opal_list_prepend(&spare_requests, &request->super.super);
    OPAL_THREAD_UNLOCK(&spare_requests_lock);
}

/* A request that is still running is recycled when it ends. */
static int request_free(ompi_request_t **handle)
{
    nbx_request_t *request = (nbx_request_t *)*handle;
    *handle = MPI_REQUEST_NULL;
    stage_t stage = atomic_load_explicit(&request->stage, memory_order_acquire);
    if (stage == RUNNING && atomic_compare_exchange_strong(&request->stage, &stage, FREED_EARLY)) {
        return OMPI_SUCCESS;
    }
    /* ompi_request_complete still reads the status after another thread can see the request complete. */
    while (atomic_load_explicit(&request->stage, memory_order_acquire) != LET_GO) {
        sched_yield();
    }
    recycle(&request->super);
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

void nbx_requests_init(void)
{
    OBJ_CONSTRUCT(&spare_requests, opal_list_t);
    OBJ_CONSTRUCT(&spare_requests_lock, opal_mutex_t);
}

void nbx_requests_finalize(void)
{
    OPAL_LIST_DESTRUCT(&spare_requests);
    OBJ_DESTRUCT(&spare_requests_lock);
}

static nbx_request_t *take_request(void)
{
    OPAL_THREAD_LOCK(&spare_requests_lock);
    nbx_request_t *spare = (nbx_request_t *)opal_list_remove_first(&spare_requests);
    OPAL_THREAD_UNLOCK(&spare_requests_lock);
    return spare != NULL ? spare : OBJ_NEW(nbx_request_t);
}

int nbx_access_with_request(ompi_win_t *win, nbx_access_t *access, ompi_request_t **handle)
{
    nbx_request_t *request = take_request();
    if (request == NULL) {
        return MPI_ERR_NO_MEM;
    }
    OMPI_REQUEST_INIT(&request->super, false)
    request->super.req_state = OMPI_REQUEST_ACTIVE;
    request->super.req_status = ompi_status_empty;
    request->super.req_mpi_object.win = win;
    request->completion = (nbx_completion_t){.unfinished_parts = 1};
    atomic_store_explicit(&request->stage, RUNNING, memory_order_relaxed);
    access->completion = &request->completion;

    const int error = nbx_access(nbx_window_of(win), access);
    *handle = error == MPI_SUCCESS ? &request->super : MPI_REQUEST_NULL;
    /* If communication broke in the middle of the call, earlier parts still point here. */
    if (error != MPI_SUCCESS && request->completion.unfinished_parts == 1) {
        recycle(&request->super);
    }
    return error;
}

void nbx_request_complete(nbx_completion_t *completion)
{
    nbx_request_t *request = (nbx_request_t *)((char *)completion - offsetof(nbx_request_t, completion));
    if (atomic_exchange(&request->stage, COMPLETING) == FREED_EARLY) {
        recycle(&request->super);
        return;
    }
    request->super.req_status.MPI_ERROR = completion->error;
    ompi_request_complete(&request->super, true);
    atomic_store_explicit(&request->stage, LET_GO, memory_order_release);
}
