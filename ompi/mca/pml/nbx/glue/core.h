/* SPDX-License-Identifier: BSD-3-Clause */
/* What the C++ core offers the glue. A failure that is not returned ends the job, with its reason. */
#ifndef NBX_PML_CORE_H
#define NBX_PML_CORE_H

#include "ompi/mca/pml/nbx/glue/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nbx_communicator nbx_communicator_t;
typedef struct nbx_arrival nbx_arrival_t;

/* Start-up */

void nbx_pml_register_tidily(const nbx_parameter_table_t *table);
void nbx_pml_tell_of_abi_mismatch(const char *mismatch);
/* Starts UCX and publishes this process's card. Returns the priority, which is negative to decline. */
int nbx_pml_start(const nbx_pml_parameters_t *parameters, bool is_named);
/* Once the cards are out: does not return if pml/nbx cannot serve this job. */
void nbx_pml_verify_job(void);
/* Whether a process of another job has pml/nbx too. Says so if not. */
bool nbx_pml_verify_stranger(nbx_process_name_t process);
void nbx_pml_stop(void);

nbx_communicator_t *nbx_pml_add_communicator(struct ompi_communicator_t *comm, nbx_context_id_t context,
                                             int rank, int remote_size);
void nbx_pml_remove_communicator(nbx_communicator_t *communicator);
void nbx_pml_tell_of_last_communicator(uint32_t limit);

/* Communication */

typedef enum {
    NBX_FINISHED,
    NBX_PENDING, /* nbx_pml_request_complete will follow */
    NBX_UNREACHABLE,
} nbx_start_t;

/* Sends one block if that can be done at once, with no operation. */
bool nbx_pml_try_send(nbx_communicator_t *communicator, int rank, int tag, const void *data, size_t size,
                      bool blocks);
nbx_start_t nbx_pml_send(nbx_communicator_t *communicator, nbx_operation_t *send, bool blocks);
nbx_start_t nbx_pml_post_receive(nbx_communicator_t *communicator, nbx_operation_t *receive);
/* Posts the receive and waits for it. */
void nbx_pml_receive(nbx_communicator_t *communicator, nbx_operation_t *receive);
void nbx_pml_cancel(nbx_communicator_t *communicator, nbx_operation_t *operation);

/* Returns whether a message matches. With `taken`, no other receive can get it afterwards. */
bool nbx_pml_probe(nbx_communicator_t *communicator, int source, int tag, bool blocks, nbx_outcome_t *outcome,
                   nbx_arrival_t **taken);
nbx_start_t nbx_pml_receive_taken(nbx_arrival_t *taken, nbx_operation_t *receive, bool blocks);

int nbx_pml_progress(void);

#ifdef __cplusplus
}
#endif

#endif
