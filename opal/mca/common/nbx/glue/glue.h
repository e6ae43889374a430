/* SPDX-License-Identifier: BSD-3-Clause */
/* What common/nbx needs from OPAL and PMIx. The glue is C because Open MPI's headers are not valid C++. */
#ifndef NBX_COMMON_GLUE_H
#define NBX_COMMON_GLUE_H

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

nbx_process_name_t nbx_own_name(void);
const char *nbx_host_name(void);
struct opal_proc_t;
void nbx_copy_host_name(const struct opal_proc_t *process, char *name, size_t capacity);
/* A directory that the job's processes on this host share and the launcher removes, or NULL. */
const char *nbx_job_directory(void);

/* Runs every component's progress, ours too, and yields if ranks outnumber cores. Not for the helper thread.
 */
void nbx_progress_all(void);
bool nbx_ranks_outnumber_cores(void);
bool nbx_thread_multiple(void);

/* One line for the user. */
void nbx_print(const char *line);

/* Lets OPAL's memory hooks tell UCX of released memory. Must come before any ucp_init. */
void nbx_forward_memory_releases(void);

/* Keeps a known fault of Open MPI 4.1's OpenSHMEM from crashing the process when memory is released. */
void nbx_guard_against_shmem(void);

/* A card tells other processes, through PMIx, that a component is here and which wire version it speaks. */
enum { NBX_NO_CARD = 0 };
bool nbx_card_publish(const char *component, uint32_t wire_version);
/* With no patience this asks only this host's server, which knows all processes of our job on this host. */
uint32_t nbx_card_read(const char *component, nbx_process_name_t process, int patience_seconds);

/* The same for a card of any size. The caller frees the bytes, which are NULL if there is no such card. */
bool nbx_long_card_publish(const char *key, const void *bytes, size_t size);
void *nbx_long_card_read(const char *key, nbx_process_name_t process, int patience_seconds, size_t *size);

#ifdef __cplusplus
}
#endif

#endif
