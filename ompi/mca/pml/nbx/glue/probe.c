/* SPDX-License-Identifier: BSD-3-Clause */
/* Probes, and the receives of the messages that they have matched. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/message/message.h"
#include "opal/runtime/opal_progress.h"

/* Not from Open MPI's free list, whose inline code needs the compiler flags that it was built with. */
static ompi_message_t *new_message(ompi_communicator_t *comm, nbx_unexpected_message_t *matched,
                                   const nbx_outcome_t *outcome)
{
    ompi_message_t *message = OBJ_NEW(ompi_message_t);
    if (message != NULL) {
        OBJ_RETAIN(comm);
        message->comm = comm;
        message->req_ptr = matched;
        message->peer = outcome->source;
        message->count = outcome->bytes;
    }
    return message;
}

static int probe(int rank, int tag, ompi_communicator_t *comm, bool blocks, int *found,
                 ompi_message_t **message, ompi_status_public_t *status)
{
    nbx_prepare_for_message();
    nbx_outcome_t outcome;
    nbx_unexpected_message_t *matched = NULL;
    nbx_unexpected_message_t **wanted = message != NULL ? &matched : NULL;
    *found = nbx_pml_probe(nbx_communicator_of(comm), rank, tag, blocks, &outcome, wanted);
    if (!*found) {
        opal_progress();
        *found = nbx_pml_probe(nbx_communicator_of(comm), rank, tag, false, &outcome, wanted);
    }
    if (message != NULL) {
        *message = *found ? new_message(comm, matched, &outcome) : MPI_MESSAGE_NULL;
        if (*message == NULL) {
            return OMPI_ERR_OUT_OF_RESOURCE;
        }
    }
    return *found ? nbx_fill_status(status, &outcome) : OMPI_SUCCESS;
}

static int probe_once(int rank, int tag, ompi_communicator_t *comm, int *found, ompi_status_public_t *status)
{
    return probe(rank, tag, comm, false, found, NULL, status);
}

static int probe_and_wait(int rank, int tag, ompi_communicator_t *comm, ompi_status_public_t *status)
{
    int found = 0;
    return probe(rank, tag, comm, true, &found, NULL, status);
}

static int match_once(int rank, int tag, ompi_communicator_t *comm, int *found, ompi_message_t **message,
                      ompi_status_public_t *status)
{
    return probe(rank, tag, comm, false, found, message, status);
}

static int match_and_wait(int rank, int tag, ompi_communicator_t *comm, ompi_message_t **message,
                          ompi_status_public_t *status)
{
    int found = 0;
    return probe(rank, tag, comm, true, &found, message, status);
}

static nbx_call_t call_for(void *address, size_t count, ompi_datatype_t *type, const ompi_message_t *message)
{
    return (nbx_call_t){address,       count,       type,  message->comm,
                        message->peer, MPI_ANY_TAG, false, MCA_PML_BASE_SEND_STANDARD};
}

static void release(ompi_message_t **handle)
{
    ompi_message_t *message = *handle;
    *handle = MPI_MESSAGE_NULL;
    if (message->m_f_to_c_index != MPI_UNDEFINED) {
        opal_pointer_array_set_item(&ompi_message_f_to_c_table, message->m_f_to_c_index, NULL);
    }
    OBJ_RELEASE(message->comm);
    OBJ_RELEASE(message);
}

static int begin_matched(void *address, size_t count, ompi_datatype_t *type, ompi_message_t **message,
                         ompi_request_t **handle)
{
    const nbx_call_t call = call_for(address, count, type, *message);
    const int error = nbx_request_begin(&call, (*message)->req_ptr, handle);
    if (error == OMPI_SUCCESS) {
        release(message);
    }
    return error;
}

static int receive_matched(void *address, size_t count, ompi_datatype_t *type, ompi_message_t **message,
                           ompi_status_public_t *status)
{
    const nbx_call_t call = call_for(address, count, type, *message);
    nbx_prepare_for_message();
    nbx_operation_t receive;
    opal_convertor_t convertor;
    nbx_begin_blocking(&call, &receive, &convertor);
    nbx_pml_receive_matched(nbx_communicator_of(call.comm), (*message)->req_ptr, &receive, true);
    nbx_end_blocking(&call, &receive);
    release(message);
    return nbx_fill_status(status, &receive.outcome);
}

void nbx_add_probes(mca_pml_base_module_t *module)
{
    module->pml_iprobe = probe_once;
    module->pml_probe = probe_and_wait;
    module->pml_improbe = match_once;
    module->pml_mprobe = match_and_wait;
    module->pml_imrecv = begin_matched;
    module->pml_mrecv = receive_matched;
}
