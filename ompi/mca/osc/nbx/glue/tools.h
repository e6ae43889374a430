/* SPDX-License-Identifier: BSD-3-Clause */
/* The glue of the race checker and the profile. */
#pragma once

#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/mca/osc/nbx/check/hooks.h"

#pragma GCC visibility push(hidden)

extern nbx_tool_parameters_t nbx_tool_parameters;

static inline bool nbx_checks_races(void)
{
    return nbx_tool_parameters.check || nbx_tool_parameters.check_abort;
}

/* Each belongs in the component's function of that name. */
void nbx_tools_at_open(void);
void nbx_tools_at_init(void);
void nbx_tools_at_select(ompi_win_t *win);
void nbx_tools_at_finalize(void);

/* Puts the tools' function table in front of the window's own. */
void nbx_wrap_window(ompi_win_t *win);

/* Puts the checker's function table in front of the pml's, and keeps collectives to the pml. */
void nbx_wrap_messages(void);

/* Replaces a request by one that completes only in Open MPI's progress, and tells the checker first. */
void nbx_checked_requests_init(void);
void nbx_checked_requests_finalize(void);
void nbx_check_request(ompi_win_t *win, const nbx_operation_t *operation, ompi_request_t **request);
int nbx_checked_requests_progress(void);

#pragma GCC visibility pop
