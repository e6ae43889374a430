/* SPDX-License-Identifier: BSD-3-Clause */
/* The job, as its launcher knows it. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/proc/proc.h"
#include "ompi/runtime/mpiruntime.h"
#if NBX_HAVE_PMIX_API
#include "opal/mca/pmix/pmix-internal.h"
#else
#include "opal/mca/pmix/pmix.h"
#endif

#include <stdatomic.h>
#include <unistd.h>

uint32_t nbx_job_size(void)
{
    return (uint32_t)ompi_proc_world_size();
}

bool nbx_modex_is_complete(void)
{
    return !nbx_modex_is_direct() && (!opal_pmix_base_async_modex || NBX_MODEX_PRECEDES_ADD_PROCS);
}

static void note_end_of_barrier(int status, void *has_ended)
{
    (void)status;
    atomic_store((atomic_bool *)has_ended, true);
}

void nbx_join_start_barrier(int timeout_seconds)
{
    static atomic_bool has_ended;
#if NBX_HAVE_PMIX_API
    const bool has_begun = PMIx_Fence_nb(NULL, 0, NULL, 0, note_end_of_barrier, &has_ended) == PMIX_SUCCESS;
#else
    const bool has_begun = opal_pmix.fence_nb != NULL &&
                           opal_pmix.fence_nb(NULL, false, note_end_of_barrier, &has_ended) == OPAL_SUCCESS;
#endif
    for (int waited_ms = 0; has_begun && !has_ended && waited_ms < 1000 * timeout_seconds; ++waited_ms) {
        usleep(1000);
    }
}

static opal_proc_t *process_named(nbx_process_name_t process)
{
    return ompi_proc_for_name(
        (opal_process_name_t){.jobid = (uint32_t)(process >> 32), .vpid = (uint32_t)process});
}

bool nbx_is_on_this_host(nbx_process_name_t process)
{
    const opal_proc_t *found = process_named(process);
    return found != NULL && OPAL_PROC_ON_LOCAL_NODE(found->proc_flags);
}

void nbx_host_name_of(nbx_process_name_t process, char *name, size_t capacity)
{
    nbx_copy_host_name(process_named(process), name, capacity);
}

void nbx_pml_end_job(void)
{
    ompi_rte_abort(MPI_ERR_OTHER, NULL);
    __builtin_unreachable();
}
