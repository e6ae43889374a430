/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue and the C++ core offer each other for start-up. */
#ifndef NBX_OSC_START_UP_H
#define NBX_OSC_START_UP_H

#include "ompi/mca/osc/nbx/glue/services.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A second card holds the process id. */
#define NBX_PID_CARD "nbx.pid"

/* From the core */

/* Registers the parameters, and keeps any mistake in them for the first window. */
void nbx_register_tidily(const nbx_parameter_table_t *table);
/* Not collective. False if some rank is known, to all, to be without a matching nbx. */
bool nbx_component_is_everywhere(struct ompi_communicator_t *comm);
/* Says that nbx was built for another Open MPI. Does not return if the program cannot go on. */
void nbx_tell_of_abi_mismatch(const nbx_creation_t *creation, const char *mismatch);

/* From the glue */

/* The job's other processes on this host. Fills at most `capacity`, and returns how many there are. */
size_t nbx_local_processes(nbx_process_name_t *names, size_t capacity);
void nbx_comm_host_name(struct ompi_communicator_t *comm, int rank, char *name, size_t capacity);
/* A note on a communicator, made once for each key. False if there is none, or no memory for it. */
bool nbx_comm_recall(struct ompi_communicator_t *comm, const char *key, int *value);
bool nbx_comm_remember(struct ompi_communicator_t *comm, const char *key, int value);
/* Whether a component other than nbx offers to make this window. */
bool nbx_has_successor(const nbx_creation_t *creation);

/* The name of the MPI call that makes such a window. */
const char *nbx_creating_call(int flavor);

/* These three rely on nothing that differs between releases of Open MPI. */
int nbx_public_rank(struct ompi_communicator_t *comm);
bool nbx_errors_are_fatal(struct ompi_communicator_t *comm);
/* Ends the job as MPI_ERRORS_ARE_FATAL does, with this text in place of "invalid window". */
void nbx_raise_fatal(const nbx_creation_t *creation, int error_class, const char *text);

#ifdef __cplusplus
}
#endif

#endif
