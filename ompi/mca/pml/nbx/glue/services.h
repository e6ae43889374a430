/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue offers the C++ core. None of the functions may be called on the helper thread. */
#ifndef NBX_PML_SERVICES_H
#define NBX_PML_SERVICES_H

#include "ompi/mca/pml/nbx/glue/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* MPI_ANY_SOURCE and MPI_ANY_TAG. */
enum { NBX_ANY = -1 };

/* Written with the worker's ownership. */
extern unsigned long long nbx_pml_counters[NBX_PML_COUNTER_COUNT];

/* Each goes on where the last call stopped. Packing may stop short, at the end of an element. */
size_t nbx_convertor_pack(struct opal_convertor_t *convertor, void *to, size_t most);
void nbx_convertor_unpack(struct opal_convertor_t *convertor, const void *from, size_t bytes);

void nbx_pml_request_complete(nbx_operation_t *operation);

nbx_process_name_t nbx_remote_process(struct ompi_communicator_t *comm, int rank);

/* Our job */
uint32_t nbx_job_size(void);
uint32_t nbx_job_neighbours(void);
/* Whether every process has left its cards with its host before any reads one. */
bool nbx_job_has_exchanged_cards(void);
/* Joins the barrier at the end of MPI_Init, and waits that long for the others. */
void nbx_join_start_barrier(int patience_seconds);
bool nbx_is_on_this_host(nbx_process_name_t process);
void nbx_host_name_of(nbx_process_name_t process, char *name, size_t capacity);

bool nbx_pml_is_verbose(void);
__attribute__((noreturn)) void nbx_pml_end_job(void);

#ifdef __cplusplus
}
#endif

#endif
