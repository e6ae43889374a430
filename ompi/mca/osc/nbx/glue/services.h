/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue offers the C++ core. None of it may be called on the progress thread. */
#pragma once

#include "ompi/mca/osc/nbx/base/types.h"
#include "opal/mca/common/nbx/glue/services.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The modex entries that hold the wire version and the process id. */
#define NBX_OSC_MODEX_KEY "osc.nbx"
#define NBX_PID_MODEX_KEY "nbx.pid"

/* Datatypes. nbx_type_nodes fills at most the shape's `max_nodes`, and returns how many. */
nbx_shape_t nbx_type_shape(const struct ompi_datatype_t *type);
size_t nbx_type_nodes(const struct ompi_datatype_t *type, nbx_node_t *nodes);

/* Communicators. The collectives return an MPI error class. Their root, if any, is rank 0. */
int nbx_comm_rank(struct ompi_communicator_t *comm);
int nbx_comm_size(struct ompi_communicator_t *comm);
nbx_process_name_t nbx_comm_process(struct ompi_communicator_t *comm, int rank);
bool nbx_comm_spans_hosts(struct ompi_communicator_t *comm);
int nbx_comm_allgather(struct ompi_communicator_t *comm, const void *mine, void *all, size_t bytes_each);
int nbx_comm_gather(struct ompi_communicator_t *comm, const void *mine, void *all, size_t bytes_each);
int nbx_comm_broadcast(struct ompi_communicator_t *comm, void *bytes, size_t size);
int nbx_comm_maximum(struct ompi_communicator_t *comm, int *values, size_t count);

/* Copies the value into `value`, cut to `capacity`, and returns whether the key is there. */
bool nbx_info_get(struct opal_info_t *info, const char *key, char *value, size_t capacity);

void nbx_request_complete(nbx_completion_t *completion);

/* Called once, when the workers are ready. */
void nbx_begin_serving(void);

/* Whether MPI_Finalize has got so far that other ranks may have left. */
bool nbx_is_finalizing(void);
void nbx_end_job(void);

/* Windows. The name is empty unless the program has named it. */
const char *nbx_window_name(const struct ompi_win_t *win);
/* Whether its error handler ends the job. */
bool nbx_window_errors_are_fatal(const struct ompi_win_t *win);

/* Start-up. */
size_t nbx_world_size(void);
/* The job's other processes on this host. Fills at most `capacity`, and returns how many there are.
 */
size_t nbx_local_processes(nbx_process_name_t *names, size_t capacity);
void nbx_comm_host_name(struct ompi_communicator_t *comm, int rank, char *name, size_t capacity);
bool nbx_pml_is_nbx(void);
/* Whether that collective component is known to communicate only through the pml, or through others that do.
 */
bool nbx_coll_uses_pml(const char *name);
/* The name of a collective component that may be in use and may not go through the pml, or NULL. */
const char *nbx_collectives_beside_pml(void);

/* Notes on a communicator: the priority that its ranks have agreed on for any window, and for a shared one.
 * The third is there if they keep their tables once a host, and the fourth is 1 if they do without UCX.
 * These return false if there is no such note, or no memory for it. */
typedef enum {
    NBX_NOTE_PRIORITY,
    NBX_NOTE_SHARED_PRIORITY,
    NBX_NOTE_HOST_TABLES,
    NBX_NOTE_SHM_ONLY,
    NBX_NOTE_COUNT
} nbx_note_t;
bool nbx_comm_recall(struct ompi_communicator_t *comm, nbx_note_t note, int *value);
bool nbx_comm_remember(struct ompi_communicator_t *comm, nbx_note_t note, int value);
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
