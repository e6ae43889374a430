/* SPDX-License-Identifier: BSD-3-Clause */
/* When the race checker and the profile start and end. */
#include "ompi/mca/osc/nbx/glue/tools.h"

nbx_tool_parameters_t nbx_tool_parameters;

static bool are_open;

void nbx_tools_at_open(void)
{
    const char *profile = nbx_tool_parameters.profile;
    are_open = (nbx_checks_races() || (profile != NULL && profile[0] != '\0')) &&
               nbx_tools_open(&nbx_tool_parameters);
}

void nbx_tools_at_init(void)
{
    if (are_open) {
        nbx_tools_start();
    }
    if (are_open && nbx_checks_races()) {
        nbx_wrap_messages();
        nbx_checked_requests_init();
    }
}

void nbx_tools_at_select(ompi_win_t *win)
{
    if (are_open) {
        nbx_wrap_window(win);
    }
}

void nbx_tools_at_finalize(void)
{
    if (are_open && nbx_checks_races()) {
        nbx_checked_requests_finalize();
    }
    if (are_open) {
        nbx_tools_finish();
    }
    are_open = false;
}
