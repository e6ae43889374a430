/* SPDX-License-Identifier: BSD-3-Clause */
/* What the C++ core asks of Open MPI. The progress thread may call none of these functions. */
#pragma once

#include "ompi/mca/pml/nbx/base/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* MPI_ANY_SOURCE and MPI_ANY_TAG. */
enum { NBX_ANY = -1 };

/* The worker lock guards the writes. */
extern unsigned long long nbx_pml_counters[NBX_PML_COUNTER_COUNT];

/* Each continues where the convertor's last call stopped. Packing may stop short, at an element's end. */
size_t nbx_convertor_pack(struct opal_convertor_t *convertor, void *to, size_t limit);
void nbx_convertor_unpack(struct opal_convertor_t *convertor, const void *from, size_t bytes);

void nbx_pml_request_complete(nbx_operation_t *operation);

nbx_process_name_t nbx_remote_process(struct ompi_communicator_t *comm, int rank);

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
