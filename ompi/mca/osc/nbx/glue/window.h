/* SPDX-License-Identifier: BSD-3-Clause */
/* What the C++ core may ask about Open MPI's window object. */
#ifndef NBX_OSC_WINDOW_H
#define NBX_OSC_WINDOW_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ompi_win_t;

/* Empty unless the program has named it. */
const char *nbx_window_name(const struct ompi_win_t *win);
/* Whether its error handler ends the job. */
bool nbx_window_errors_are_fatal(const struct ompi_win_t *win);

#ifdef __cplusplus
}
#endif

#endif
