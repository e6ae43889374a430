/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tools' function table shares with a window's own. */
#pragma once

#include "ompi/mca/osc/nbx/glue/module.h"

#pragma GCC visibility push(hidden)

typedef int (*nbx_group_call_t)(ompi_win_t *win, const int *ranks, size_t count, int assertions);

/* Makes the call with the group's processes as ranks of the window. */
int nbx_with_ranks(nbx_group_call_t call, ompi_group_t *group, int assertions, ompi_win_t *win);

#pragma GCC visibility pop
