/* SPDX-License-Identifier: BSD-3-Clause */
/* What common/nbx needs from OPAL and PMIx. The glue is C because Open MPI's headers are not valid C++. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The job in the upper half and the process in the lower. */
typedef uint64_t nbx_process_name_t;

static inline nbx_process_name_t nbx_process_name(uint32_t job, uint32_t process)
{
    return (nbx_process_name_t)job << 32 | process;
}

static inline uint32_t nbx_rank_in_job(nbx_process_name_t process)
{
    return (uint32_t)process;
}
nbx_process_name_t nbx_own_name(void);

static inline bool nbx_is_in_own_job(nbx_process_name_t process)
{
    return process >> 32 == nbx_own_name() >> 32;
}

const char *nbx_host_name(void);
/* The job's other processes on this host. */
uint32_t nbx_local_peer_count(void);
struct opal_proc_t;
void nbx_copy_host_name(const struct opal_proc_t *process, char *name, size_t capacity);
/* A directory that the job's processes on this host share and the launcher removes, or NULL. */
const char *nbx_job_directory(void);

/* Calls opal_progress, which polls nbx too and may yield. The progress thread must not call this. */
void nbx_progress_all(void);
bool nbx_ranks_outnumber_cores(void);
bool nbx_thread_multiple(void);

/* While osc/nbx has a deferred unlock, this completes it. pml/nbx calls it, without a worker lock, before
 * each send or receive: even a receive can tell its sender that it has begun. */
extern void (*nbx_before_messages)(void);

static inline void nbx_set_before_messages(void (*complete)(void))
{
    __atomic_store_n(&nbx_before_messages, complete, __ATOMIC_RELEASE);
}

static inline void nbx_prepare_for_message(void)
{
    void (*const complete)(void) = __atomic_load_n(&nbx_before_messages, __ATOMIC_ACQUIRE);
    if (__builtin_expect(complete != NULL, 0)) {
        complete();
    }
}

/* Writes to standard error, and adds a newline. */
void nbx_print(const char *line);

/* Lets OPAL's memory hooks tell UCX of released memory. Must come before any ucp_init. */
void nbx_forward_memory_releases(void);

/* Keeps a known fault of Open MPI 4.1's OpenSHMEM from crashing the process when memory is released. */
void nbx_guard_against_shmem(void);

struct mca_base_framework_t;
/* Whether the user has listed the framework's components to use, and not just some to leave out. */
bool nbx_user_names_components(const struct mca_base_framework_t *framework);
/* The higher of a component's verbose level and its framework's, which counts from 10 up. */
int nbx_verbosity(const struct mca_base_framework_t *framework, int own);

struct nbx_parameter_table;
void nbx_register_as_typed(const struct nbx_parameter_table *table);

/* The parameters that shape the context and its workers, of which a process has one set. */
typedef struct {
    int workers; /* 0: as many as the thread level can use */
    bool shortcuts;
    bool progress_thread;
    bool opal_mem_hooks;
} nbx_shared_parameters_t;
/* Merges a client's values into the process's, and returns those. Off wins, as does the larger count. */
nbx_shared_parameters_t nbx_share_parameters(nbx_shared_parameters_t ours);

/* The progress thread may call none of these five. A legacy build is a CUDA-aware Open MPI 4.1. */
bool nbx_is_legacy_cuda_build(void);
/* Whether it is a legacy build and this host has the CUDA driver. Then nbx declines. */
bool nbx_has_legacy_cuda(void);

bool nbx_has_accelerator(void);
bool nbx_is_device_memory(const void *address);
/* Either side, or neither, may be on a device. Returns whether it worked. */
bool nbx_device_copy(void *to, const void *from, size_t bytes);

/* A modex entry tells other processes, for example, that this one has a component, and its wire version. With
 * a timeout of 0, a read asks only this host's PMIx server. */
enum { NBX_MODEX_ABSENT = 0 };
bool nbx_modex_put_number(const char *key, uint32_t number);
uint32_t nbx_modex_get_number(const char *key, nbx_process_name_t process, int timeout_seconds);

/* The same for an entry of any size. A read returns bytes for the caller to free, or NULL for no entry. */
bool nbx_modex_put(const char *key, const void *bytes, size_t size);
void *nbx_modex_get(const char *key, nbx_process_name_t process, int timeout_seconds, size_t *size);

/* Open MPI's key for its chosen pml. Rank 0 publishes it, and in a direct modex every rank does. */
#define NBX_PML_CHOICE_KEY "pml.base.2.0"
/* How long nbx waits for a process that is still starting. */
enum { NBX_LATEST_START_SECONDS = 300 };
/* Whether entries are fetched on demand. MPI_Init may then return before another rank has published any. */
bool nbx_modex_is_direct(void);
/* In a direct modex, waits until the process has published its entries, whether or not it has nbx. */
void nbx_modex_await(nbx_process_name_t process);

#ifdef __cplusplus
}
#endif
