/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue offers the C++ core. None of it may be called on the helper thread. */
#ifndef NBX_OSC_SERVICES_H
#define NBX_OSC_SERVICES_H

#include "ompi/mca/osc/nbx/glue/types.h"
#include "opal/mca/common/nbx/glue/glue.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NBX_OSC_CARD "osc.nbx"

/* Datatypes. nbx_type_nodes fills at most the shape's `most_nodes`, and returns how many. */
nbx_shape_t nbx_type_shape(const struct ompi_datatype_t *type);
size_t nbx_type_nodes(const struct ompi_datatype_t *type, nbx_node_t *nodes);

/* Communicators. The collectives return an MPI error class. */
int nbx_comm_rank(struct ompi_communicator_t *comm);
int nbx_comm_size(struct ompi_communicator_t *comm);
nbx_process_name_t nbx_comm_process(struct ompi_communicator_t *comm, int rank);
bool nbx_comm_spans_hosts(struct ompi_communicator_t *comm);
int nbx_comm_allgather(struct ompi_communicator_t *comm, const void *mine, void *all, size_t bytes_each);
int nbx_comm_maximum(struct ompi_communicator_t *comm, int *values, size_t count);

/* Copies the value into `value`, cut to `capacity`, and returns whether the key is there. */
bool nbx_info_get(struct opal_info_t *info, const char *key, char *value, size_t capacity);

void nbx_request_complete(nbx_completion_t *completion);

/* Called once, when the workers are ready. */
void nbx_begin_serving(void);

/* Whether MPI_Finalize has got so far that other ranks may have left. */
bool nbx_is_finalizing(void);
void nbx_end_job(void);

/* Whether osc_nbx_verbose or osc_base_verbose asks for remarks. */
bool nbx_is_verbose(void);

#ifdef __cplusplus
}
#endif

#endif
