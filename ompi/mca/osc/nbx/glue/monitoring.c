/* SPDX-License-Identifier: BSD-3-Clause */
/* Open MPI's monitoring. osc/monitoring wraps only the components that were in its tree when it was built.
 * A stand-alone nbx therefore reports its operations to common/monitoring itself. That library is optional
 * and its header is not installed, so nbx declares what it needs here, and looks the function up by name. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/group/group.h"

#include <dlfcn.h>

typedef enum { SENT, RECEIVED } direction_t;

static void (*record)(int world_rank, size_t bytes, direction_t direction);

/* Open MPI drops osc/monitoring at start-up unless monitoring is enabled. */
void nbx_monitoring_init(void)
{
#ifndef NBX_IN_TREE
    record = nbx_has_component("monitoring") ? dlsym(RTLD_DEFAULT, "mca_common_monitoring_record_osc") : NULL;
#endif
}

bool nbx_is_monitored(void)
{
    return record != NULL;
}

static size_t bytes_in(const nbx_osc_buffer_t *buffer)
{
    return buffer->type != NULL ? buffer->count * buffer->type->super.size : 0;
}

/* Every operation counts as one message out, and one that fetches as one message in. */
void nbx_monitor(const ompi_win_t *win, const nbx_access_t *access)
{
    const opal_process_name_t target = ompi_group_get_proc_name(win->w_group, access->rank);
    if (target.jobid != OPAL_PROC_MY_NAME.jobid) {
        return;
    }
    record((int)target.vpid, bytes_in(&access->source), SENT);
    if (access->opcode != NBX_PUT && access->opcode != NBX_ACCUMULATE) {
        record((int)target.vpid, bytes_in(&access->result), RECEIVED);
    }
}
