/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal/mca/common/nbx/glue/compat.h"

#include "opal/mca/base/mca_base_framework.h"
#include "opal/mca/installdirs/installdirs.h"
#include "opal/mca/memory/base/base.h"
#include "opal/memoryhooks/memory.h"
#include "opal/runtime/opal_progress.h"
#include "opal/util/proc.h"

#include "opal/mca/common/nbx/glue/services.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include <ucm/api/ucm.h>

void (*nbx_before_messages)(void);

nbx_process_name_t nbx_own_name(void)
{
    return nbx_process_name(OPAL_PROC_MY_NAME.jobid, OPAL_PROC_MY_NAME.vpid);
}

const char *nbx_host_name(void)
{
    return opal_process_info.nodename != NULL ? opal_process_info.nodename : "this host";
}

void nbx_copy_host_name(const opal_proc_t *process, char *name, size_t capacity)
{
    char *found = opal_get_proc_hostname(process);
    snprintf(name, capacity, "%s", found != NULL ? found : "");
#if NBX_OWNS_HOST_NAMES
    free(found);
#endif
}

uint32_t nbx_local_peer_count(void)
{
    return (uint32_t)opal_process_info.num_local_peers;
}

const char *nbx_job_directory(void)
{
    return opal_process_info.job_session_dir;
}

void nbx_progress_all(void)
{
    opal_progress();
}

bool nbx_ranks_outnumber_cores(void)
{
    return opal_progress_yield_when_idle;
}

bool nbx_thread_multiple(void)
{
    return opal_using_threads();
}

/* One writev, because fprintf may write in pieces, and the launcher would then mix the ranks' lines. */
void nbx_print(const char *line)
{
    const struct iovec parts[] = {{(void *)line, strlen(line)}, {"\n", 1}};
    fflush(stderr);
    while (writev(STDERR_FILENO, parts, 2) < 0 && errno == EINTR) {
    }
}

static void tell_ucx_of_release(void *address, size_t size, void *unused, bool from_allocator)
{
    (void)unused;
    (void)from_allocator;
    ucm_vm_munmap(address, size);
}

void nbx_forward_memory_releases(void)
{
    const int needed = OPAL_MEMORY_FREE_SUPPORT | OPAL_MEMORY_MUNMAP_SUPPORT;
    /* UCX relies on us from here on, so the framework is never closed. */
    if (mca_base_framework_open(&opal_memory_base_framework, MCA_BASE_OPEN_DEFAULT) == OPAL_SUCCESS &&
        (opal_mem_hooks_support_level() & needed) == needed) {
        ucm_set_external_event(UCM_EVENT_VM_UNMAPPED);
        opal_mem_hooks_register_release(tell_ucx_of_release, NULL);
    }
}

/* OpenSHMEM's spml/ucx leaves a memory hook registered in a library that is then unloaded, so the next munmap
 * would call unmapped code. This keeps that library loaded. */
void nbx_guard_against_shmem(void)
{
#if NBX_SHMEM_LEAVES_HOOK
    char path[OPAL_PATH_MAX];
    snprintf(path, sizeof path, "%s/libmca_common_ucx.so.40", opal_install_dirs.libdir);
    if (dlsym(RTLD_DEFAULT, "shmem_init") != NULL && dlopen(path, RTLD_LAZY | RTLD_NODELETE) == NULL) {
        dlopen(strrchr(path, '/') + 1, RTLD_LAZY | RTLD_NODELETE);
    }
#endif
}
