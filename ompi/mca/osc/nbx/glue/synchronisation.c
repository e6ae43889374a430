/* SPDX-License-Identifier: BSD-3-Clause */
/* The synchronisation calls. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/group/group.h"

#include <stdlib.h>

typedef int (*group_call_t)(nbx_window_t *window, const int *ranks, size_t count, int assertions);

/* Makes the call with the group's processes as ranks of the window. */
static int with_ranks(group_call_t call, ompi_group_t *group, int assertions, ompi_win_t *win)
{
    enum { FEW = 32 };
    int few[2 * FEW];
    const int count = ompi_group_size(group);
    int *in_group = count <= FEW ? few : malloc(2 * sizeof(int) * count);
    if (in_group == NULL) {
        return MPI_ERR_NO_MEM;
    }
    int *in_window = in_group + count;
    for (int i = 0; i < count; ++i) {
        in_group[i] = i;
    }
    int error = count == 0 ? MPI_SUCCESS
                           : ompi_group_translate_ranks(group, count, in_group, win->w_group, in_window);
    if (error == MPI_SUCCESS) {
        error = call(nbx_window_of(win), in_window, (size_t)count, assertions);
    }
    if (in_group != few) {
        free(in_group);
    }
    return error;
}

static int fence(int assertions, ompi_win_t *win)
{
    return nbx_fence(nbx_window_of(win), assertions);
}

static int post(ompi_group_t *group, int assertions, ompi_win_t *win)
{
    return with_ranks(nbx_post, group, assertions, win);
}

static int start(ompi_group_t *group, int assertions, ompi_win_t *win)
{
    return with_ranks(nbx_start, group, assertions, win);
}

static int complete(ompi_win_t *win)
{
    return nbx_complete(nbx_window_of(win));
}

static int wait_for_origins(ompi_win_t *win)
{
    return nbx_wait(nbx_window_of(win));
}

static int test(ompi_win_t *win, int *flag)
{
    return nbx_test(nbx_window_of(win), flag);
}

static int lock(int lock_type, int rank, int assertions, ompi_win_t *win)
{
    return nbx_lock(nbx_window_of(win), lock_type, rank, assertions);
}

static int unlock(int rank, ompi_win_t *win)
{
    return nbx_unlock(nbx_window_of(win), rank);
}

static int lock_all(int assertions, ompi_win_t *win)
{
    return nbx_lock_all(nbx_window_of(win), assertions);
}

static int unlock_all(ompi_win_t *win)
{
    return nbx_unlock_all(nbx_window_of(win));
}

static int flush(int rank, ompi_win_t *win)
{
    return nbx_flush(nbx_window_of(win), rank);
}

static int flush_local(int rank, ompi_win_t *win)
{
    return nbx_flush_local(nbx_window_of(win), rank);
}

static int flush_all(ompi_win_t *win)
{
    return nbx_flush_all(nbx_window_of(win));
}

static int flush_local_all(ompi_win_t *win)
{
    return nbx_flush_local_all(nbx_window_of(win));
}

static int sync_copies(ompi_win_t *win)
{
    return nbx_sync(nbx_window_of(win));
}

void nbx_add_synchronisation(ompi_osc_base_module_t *module)
{
    module->osc_fence = fence;
    module->osc_post = post;
    module->osc_start = start;
    module->osc_complete = complete;
    module->osc_wait = wait_for_origins;
    module->osc_test = test;
    module->osc_lock = lock;
    module->osc_unlock = unlock;
    module->osc_lock_all = lock_all;
    module->osc_unlock_all = unlock_all;
    module->osc_flush = flush;
    module->osc_flush_local = flush_local;
    module->osc_flush_all = flush_all;
    module->osc_flush_local_all = flush_local_all;
    module->osc_sync = sync_copies;
}
