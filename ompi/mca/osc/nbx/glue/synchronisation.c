/* SPDX-License-Identifier: BSD-3-Clause */
/* The synchronisation calls. */
#include "ompi/mca/osc/nbx/glue/synchronisation.h"

#include "ompi/group/group.h"

#include <stdlib.h>

int nbx_with_ranks(nbx_group_call_t call, ompi_group_t *group, int assertions, ompi_win_t *win)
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
        error = call(win, in_window, (size_t)count, assertions);
    }
    if (in_group != few) {
        free(in_group);
    }
    return error;
}

static int post_to(ompi_win_t *win, const int *ranks, size_t count, int assertions)
{
    return nbx_post(nbx_window_of(win), ranks, count, assertions);
}

static int start_to(ompi_win_t *win, const int *ranks, size_t count, int assertions)
{
    return nbx_start(nbx_window_of(win), ranks, count, assertions);
}

static int post(ompi_group_t *group, int assertions, ompi_win_t *win)
{
    return nbx_with_ranks(post_to, group, assertions, win);
}

static int start(ompi_group_t *group, int assertions, ompi_win_t *win)
{
    return nbx_with_ranks(start_to, group, assertions, win);
}

/* Defines Open MPI's form of a call, which has the window last, in terms of the core's. */
#define FORWARD(name, parameters, ...)                                                                       \
    static int forward_##name parameters                                                                     \
    {                                                                                                        \
        return nbx_##name(nbx_window_of(win), ##__VA_ARGS__);                                                \
    }

FORWARD(fence, (int assertions, ompi_win_t *win), assertions)
FORWARD(complete, (ompi_win_t * win))
FORWARD(wait, (ompi_win_t * win))
FORWARD(test, (ompi_win_t * win, int *flag), flag)
FORWARD(lock, (int lock_type, int rank, int assertions, ompi_win_t *win), lock_type, rank, assertions)
FORWARD(unlock, (int rank, ompi_win_t *win), rank)
FORWARD(lock_all, (int assertions, ompi_win_t *win), assertions)
FORWARD(unlock_all, (ompi_win_t * win))
FORWARD(flush, (int rank, ompi_win_t *win), rank)
FORWARD(flush_local, (int rank, ompi_win_t *win), rank)
FORWARD(flush_all, (ompi_win_t * win))
FORWARD(flush_local_all, (ompi_win_t * win))
FORWARD(sync, (ompi_win_t * win))

void nbx_add_synchronisation(ompi_osc_base_module_t *module)
{
    module->osc_fence = forward_fence;
    module->osc_post = post;
    module->osc_start = start;
    module->osc_complete = forward_complete;
    module->osc_wait = forward_wait;
    module->osc_test = forward_test;
    module->osc_lock = forward_lock;
    module->osc_unlock = forward_unlock;
    module->osc_lock_all = forward_lock_all;
    module->osc_unlock_all = forward_unlock_all;
    module->osc_flush = forward_flush;
    module->osc_flush_local = forward_flush_local;
    module->osc_flush_all = forward_flush_all;
    module->osc_flush_local_all = forward_flush_local_all;
    module->osc_sync = forward_sync;
}
