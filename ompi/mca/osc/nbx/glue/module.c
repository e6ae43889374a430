/* SPDX-License-Identifier: BSD-3-Clause */
/* A window's module: making it, freeing it, and its memory. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/runtime/mpiruntime.h"
#if NBX_HAVE_SESSIONS
#include "ompi/instance/instance.h"
#endif

#include <stdlib.h>

/* Open MPI frees the windows that the program has not, once ranks no longer wait for each other. */
static bool is_being_torn_down(void)
{
#if NBX_HAVE_SESSIONS
    return ompi_instance_count == 0;
#else
    return ompi_mpi_state >= OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT;
#endif
}

bool nbx_is_finalizing(void)
{
    return ompi_mpi_state >= OMPI_MPI_STATE_FINALIZE_PAST_COMM_SELF_DESTRUCT &&
           ompi_mpi_state != OMPI_MPI_STATE_FINALIZE_COMPLETED;
}

const char *nbx_window_name(const ompi_win_t *win)
{
    return win->w_name;
}

bool nbx_window_errors_are_fatal(const ompi_win_t *win)
{
#if NBX_HAVE_ERRORS_ABORT
    if (win->error_handler == &ompi_mpi_errors_abort.eh) {
        return true;
    }
#endif
    return win->error_handler == &ompi_mpi_errors_are_fatal.eh;
}

static int module_free(ompi_win_t *win)
{
    if (is_being_torn_down()) {
        nbx_window_abandon(nbx_window_of(win));
    } else {
        const int error = nbx_window_free(nbx_window_of(win));
        if (error != MPI_SUCCESS) {
            return error;
        }
    }
    free(win->w_osc_module);
    win->w_osc_module = NULL;
    return OMPI_SUCCESS;
}

static int attach(ompi_win_t *win, void *base, size_t size)
{
    return nbx_window_attach(nbx_window_of(win), base, size);
}

static int detach(ompi_win_t *win, const void *base)
{
    return nbx_window_detach(nbx_window_of(win), base);
}

static int shared_query(ompi_win_t *win, int rank, size_t *size, nbx_disp_unit_t *disp_unit, void *base)
{
    ptrdiff_t unit = 0;
    const int error = nbx_window_shared_query(nbx_window_of(win), rank, size, &unit, base);
    *disp_unit = (nbx_disp_unit_t)unit;
    return error;
}

int nbx_module_create(const nbx_creation_t *creation, void **base)
{
    nbx_module_t *module = calloc(1, sizeof *module);
    if (module == NULL) {
        nbx_abort_for_lack_of_memory();
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    void *memory = NULL;
    const int error = nbx_window_create(creation, &module->window, &memory);
    if (error != MPI_SUCCESS) {
        free(module);
        return error;
    }
    if (creation->flavor == MPI_WIN_FLAVOR_ALLOCATE || creation->flavor == MPI_WIN_FLAVOR_SHARED) {
        *base = memory;
    }
    module->super.osc_free = module_free;
    module->super.osc_win_attach = attach;
    module->super.osc_win_detach = detach;
    module->super.osc_win_shared_query = shared_query;
    nbx_add_communication(&module->super);
    nbx_add_synchronisation(&module->super);
    creation->win->w_osc_module = &module->super;
    nbx_info_subscribe(creation->win);
    return OMPI_SUCCESS;
}
