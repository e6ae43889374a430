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

static inline bool nbx_is_in_own_job(nbx_process_name_t process)
{
    return process >> 32 == nbx_own_name() >> 32;
}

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

/* A card tells other processes something through the modex, such as that a component is here and which wire
 * version it speaks. With no patience a read asks only this host's server. */
enum { NBX_NO_CARD = 0 };
bool nbx_card_publish(const char *key, uint32_t number);
uint32_t nbx_card_read(const char *key, nbx_process_name_t process, int patience_seconds);

/* The same for a card of any size. The caller frees the bytes, which are NULL if there is no such card. */
bool nbx_long_card_publish(const char *key, const void *bytes, size_t size);
void *nbx_long_card_read(const char *key, nbx_process_name_t process, int patience_seconds, size_t *size);

/* Open MPI's own key, with the name of the pml. Rank 0 publishes it, and in a direct modex every rank does.
 */
#define NBX_PML_CHOICE_KEY "pml.base.2.0"
/* How long nbx waits for a process that is still starting. */
enum { NBX_LATEST_START_SECONDS = 300 };
/* Whether cards are fetched on demand. MPI_Init may then return before another rank has published any. */
bool nbx_modex_is_direct(void);
/* In a direct modex, waits until the process has published its cards, whether or not it has nbx. */
void nbx_await_cards(nbx_process_name_t process);

#ifdef __cplusplus
}
#endif

#endif
