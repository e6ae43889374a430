/* SPDX-License-Identifier: BSD-3-Clause */
/* What the C++ core asks of Open MPI. The progress thread may call only the first group. */
#pragma once

#include "ompi/mca/pml/nbx/base/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* MPI_ANY_SOURCE and MPI_ANY_TAG. */
enum { NBX_ANY = -1 };

/* By worker, whose lock guards the writes. */
extern nbx_pml_counters_t nbx_pml_counters[NBX_PML_MAX_WORKERS];
/* Whether Open MPI has an accelerator. */
extern bool nbx_may_see_devices;

/* Each continues where the convertor's last call stopped. Packing may stop short, at an element's end. They
 * touch only the convertor and the data, but on a device they need a thread of the program. */
size_t nbx_convertor_pack(struct opal_convertor_t *convertor, void *to, size_t limit);
void nbx_convertor_unpack(struct opal_convertor_t *convertor, const void *from, size_t bytes);
nbx_process_name_t nbx_remote_process(struct ompi_communicator_t *comm, int rank);
/* False if a layer in front of the pml, such as the race checker, would miss a request's second completion.
 */
bool nbx_pml_may_reopen_requests(void);

/* Operations */

/* Copies to or from a device, and ends the job if that fails. */
void nbx_pml_copy_with_device(void *to, const void *from, size_t bytes);
/* Frees the operation's part of the attached buffer. The caller may hold a worker lock. */
void nbx_pml_release_attached(nbx_operation_t *operation);
void nbx_pml_request_complete(nbx_operation_t *operation);
/* True if a wait has marked the request. Without threads, MPI_Wait marks none. */
bool nbx_pml_request_is_awaited(const nbx_operation_t *operation);
const char *nbx_communicator_name(const struct ompi_communicator_t *comm);

/* Our job */
uint32_t nbx_job_size(void);

/* Whether every process has given its modex entries to its PMIx server before any process reads one. */
bool nbx_modex_is_complete(void);
/* Joins the barrier at the end of MPI_Init, and returns when it ends or after the timeout. */
void nbx_join_start_barrier(int timeout_seconds);
bool nbx_is_on_this_host(nbx_process_name_t process);
void nbx_host_name_of(nbx_process_name_t process, char *name, size_t capacity);

int nbx_pml_verbosity(void);
__attribute__((noreturn)) void nbx_pml_end_job(void);

#ifdef __cplusplus
}
#endif
