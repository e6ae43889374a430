/* SPDX-License-Identifier: BSD-3-Clause */
#include "ompi/mca/osc/nbx/glue/window.h"

#include "ompi/mca/osc/nbx/glue/module.h"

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
