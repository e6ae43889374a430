/* SPDX-License-Identifier: BSD-3-Clause */
/* The C++ core's entry points, for the glue. A failure that is not returned is reported and ends the job. */
#pragma once

#include "ompi/mca/pml/nbx/base/types.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nbx_communicator nbx_communicator_t;
typedef struct nbx_unexpected_message nbx_unexpected_message_t;

/* Start-up */

/* Registers the MCA parameters, and keeps any mistake in them for nbx_pml_verify_job to report. */
void nbx_pml_register_table(const nbx_parameter_table_t *table);
void nbx_pml_report_abi_mismatch(const char *mismatch);
/* Starts UCX and publishes our modex entry. Returns the priority, which is negative to decline. */
int nbx_pml_start(const nbx_pml_parameters_t *parameters, bool is_named);
/* Reads the modex entries of other ranks, and ends the job if pml/nbx cannot serve it. */
void nbx_pml_verify_job(void);
/* Whether a process of another job has pml/nbx too. If not, this prints a report. */
bool nbx_pml_verify_unknown_peer(nbx_process_name_t process);
void nbx_pml_stop(void);

nbx_communicator_t *nbx_pml_add_communicator(struct ompi_communicator_t *comm, nbx_context_id_t context,
                                             int rank, int remote_size);
void nbx_pml_remove_communicator(nbx_communicator_t *communicator);
void nbx_pml_report_last_communicator(uint32_t limit);

/* Communication */

typedef enum {
    NBX_FINISHED,
    NBX_PENDING, /* nbx_pml_request_complete will follow */
    NBX_UNREACHABLE,
} nbx_start_t;

/* Sends a contiguous eager message, with no operation, if it can leave at once. Returns whether it did. */
bool nbx_pml_try_send(nbx_communicator_t *communicator, int rank, int tag, const void *data, size_t size,
                      bool blocks);
nbx_start_t nbx_pml_send(nbx_communicator_t *communicator, nbx_operation_t *send, bool blocks);
nbx_start_t nbx_pml_post_receive(nbx_communicator_t *communicator, nbx_operation_t *receive);
/* Posts the receive and waits for it. */
void nbx_pml_receive(nbx_communicator_t *communicator, nbx_operation_t *receive);
/* Returns true for a send that has finished, but that its receiver may not have matched yet. To cancel that,
 * make its request pending again and call nbx_pml_recall, which nbx_pml_request_complete will follow. */
bool nbx_pml_cancel(nbx_communicator_t *communicator, nbx_operation_t *operation);
void nbx_pml_recall(nbx_communicator_t *communicator, nbx_operation_t *send);

/* Returns whether a message matches. If `matched` is not NULL, the message is taken out of the queues and
 * returned there, for nbx_pml_receive_matched. */
bool nbx_pml_probe(nbx_communicator_t *communicator, int source, int tag, bool blocks, nbx_outcome_t *outcome,
                   nbx_unexpected_message_t **matched);
nbx_start_t nbx_pml_receive_matched(nbx_communicator_t *communicator, nbx_unexpected_message_t *matched,
                                    nbx_operation_t *receive, bool blocks);

int nbx_pml_progress(void);
/* Handles all that has arrived, also where another thread is polling. */
void nbx_pml_catch_up(void);

#ifdef __cplusplus
}
#endif
