/* SPDX-License-Identifier: BSD-3-Clause */
/* The requests of a checked window.
 *
 * On mapped memory, the real request is complete when its call returns, and then a program that forgets to
 * wait could not be caught. Ours completes only in Open MPI's progress, which every wait and test runs. */
#include "ompi/mca/osc/nbx/glue/tools.h"

#include "opal/runtime/opal_progress.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct checked_request {
    ompi_request_t super;
    ompi_request_t *real;
    nbx_operation_t operation;
    struct checked_request *next;
} checked_request_t;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(checked_request_t *) incomplete;

static int request_free(ompi_request_t **handle)
{
    ompi_request_t *request = *handle;
    *handle = MPI_REQUEST_NULL;
    OMPI_REQUEST_FINI(request)
    OBJ_RELEASE(request);
    return OMPI_SUCCESS;
}

static int request_cancel(ompi_request_t *request, int complete)
{
    (void)request;
    (void)complete;
    return MPI_ERR_REQUEST;
}

static OBJ_CLASS_INSTANCE(checked_request_t, ompi_request_t, NULL, NULL);

void nbx_check_request(ompi_win_t *win, const nbx_operation_t *operation, ompi_request_t **request)
{
    checked_request_t *ours = OBJ_NEW(checked_request_t);
    if (ours == NULL) {
        nbx_abort_for_lack_of_memory();
        return;
    }
    OMPI_REQUEST_INIT(&ours->super, false)
    ours->super.req_type = OMPI_REQUEST_WIN;
    ours->super.req_state = OMPI_REQUEST_ACTIVE;
    ours->super.req_status = ompi_status_empty;
    ours->super.req_free = request_free;
    ours->super.req_cancel = request_cancel;
    ours->super.req_mpi_object.win = win;
    ours->real = *request;
    ours->operation = *operation;
    OBJ_RETAIN(&ours->super); /* for the list, since the program may free it early */
    *request = &ours->super;

    pthread_mutex_lock(&mutex);
    ours->next = incomplete;
    incomplete = ours;
    pthread_mutex_unlock(&mutex);
}

/* Takes them off the list, oldest first. */
static checked_request_t *take_completed(void)
{
    checked_request_t *completed = NULL;
    pthread_mutex_lock(&mutex);
    checked_request_t *first = incomplete;
    for (checked_request_t **link = &first; *link != NULL;) {
        checked_request_t *request = *link;
        if (REQUEST_COMPLETE(request->real)) {
            *link = request->next;
            request->next = completed;
            completed = request;
        } else {
            link = &request->next;
        }
    }
    incomplete = first;
    pthread_mutex_unlock(&mutex);
    return completed;
}

int nbx_checked_requests_progress(void)
{
    int count = 0;
    for (checked_request_t *next = incomplete != NULL ? take_completed() : NULL; next != NULL; ++count) {
        checked_request_t *request = next;
        next = request->next;
        atomic_thread_fence(memory_order_acquire);
        nbx_observe_completion(&request->operation);
        request->super.req_status.MPI_ERROR = request->real->req_status.MPI_ERROR;
        ompi_request_free(&request->real);
        ompi_request_complete(&request->super, true);
        OBJ_RELEASE(request);
    }
    return count;
}

void nbx_checked_requests_init(void)
{
    opal_progress_register(nbx_checked_requests_progress);
}

void nbx_checked_requests_finalize(void)
{
    opal_progress_unregister(nbx_checked_requests_progress);
    incomplete = NULL;
}
