/* SPDX-License-Identifier: BSD-3-Clause */
/* What common/nbx needs from OPAL and PMIx. The glue is C because Open MPI's headers are not valid C++. */
#ifndef NBX_COMMON_GLUE_H
#define NBX_COMMON_GLUE_H

#include <stdbool.h>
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
/* A directory that the job's processes on this host share and the launcher removes, or NULL. */
const char *nbx_job_directory(void);

/* Lets OPAL's memory hooks tell UCX of released memory. Must come before any ucp_init. */
void nbx_forward_memory_releases(void);

/* Keeps a known fault of Open MPI 4.1's OpenSHMEM from crashing the process when memory is released. */
void nbx_guard_against_shmem(void);

/* A card tells other processes, through PMIx, that a component is here and which wire version it speaks. */
enum { NBX_NO_CARD = 0 };
bool nbx_card_publish(const char *component, uint32_t wire_version);
/* With no patience this asks only this host's server, which knows all processes of our job on this host. */
uint32_t nbx_card_read(const char *component, nbx_process_name_t process, int patience_seconds);

#ifdef __cplusplus
}
#endif

#endif
