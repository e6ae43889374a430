/* SPDX-License-Identifier: BSD-3-Clause */
#include "ompi/mca/osc/nbx/glue/window.h"

#include "ompi/mca/osc/nbx/glue/module.h"

const char *nbx_window_name(const ompi_win_t *win)
{
    return win->w_name;
}
