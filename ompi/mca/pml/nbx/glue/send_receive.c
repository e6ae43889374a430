/* SPDX-License-Identifier: BSD-3-Clause */
/* Sends and receives. A blocking call keeps its operation on the stack, and needs no request. */
#include "ompi/mca/pml/nbx/glue/module.h"

static int send_and_wait(const void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                         mca_pml_base_send_mode_t mode, ompi_communicator_t *comm)
{
    nbx_prepare_for_message();
    const nbx_call_t call = {(void *)address, count, type, comm, rank, tag, true, mode};
    if (nbx_try_eager_send(&call, true)) {
        return OMPI_SUCCESS;
    }
    if (OPAL_UNLIKELY(mode == MCA_PML_BASE_SEND_BUFFERED)) {
        return nbx_send_buffered(&call);
    }
    nbx_operation_t send;
    opal_convertor_t convertor;
    nbx_begin_blocking(&call, &send, &convertor);
    const nbx_start_t start = nbx_pml_send(nbx_communicator_of(comm), &send, true);
    nbx_end_blocking(&call, &send);
    return start == NBX_UNREACHABLE ? OMPI_ERR_UNREACH : OMPI_SUCCESS;
}

static int receive_and_wait(void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                            ompi_communicator_t *comm, ompi_status_public_t *status)
{
    nbx_prepare_for_message();
    const nbx_call_t call = {address, count, type, comm, rank, tag, false, MCA_PML_BASE_SEND_STANDARD};
    nbx_operation_t receive;
    opal_convertor_t convertor;
    nbx_begin_blocking(&call, &receive, &convertor);
    nbx_pml_receive(nbx_communicator_of(comm), &receive);
    nbx_end_blocking(&call, &receive);
    return nbx_fill_status(status, &receive.outcome);
}

static int begin_send(const void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **handle)
{
    nbx_prepare_for_message();
    const nbx_call_t call = {(void *)address, count, type, comm, rank, tag, true, mode};
    if (nbx_try_eager_send(&call, false)) {
        *handle = nbx_completed_request(comm);
        return OMPI_SUCCESS;
    }
    return nbx_request_begin_send(address, count, type, rank, tag, mode, comm, handle);
}

static int prepare_send(const void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                        mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **handle)
{
    return nbx_request_make_persistent(
        &(nbx_call_t){(void *)address, count, type, comm, rank, tag, true, mode}, handle);
}

static int prepare_receive(void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                           ompi_communicator_t *comm, ompi_request_t **handle)
{
    return nbx_request_make_persistent(
        &(nbx_call_t){address, count, type, comm, rank, tag, false, MCA_PML_BASE_SEND_STANDARD}, handle);
}

bool nbx_pml_may_reopen_requests(void)
{
    return mca_pml.pml_isend == begin_send;
}

void nbx_add_sends_and_receives(mca_pml_base_module_t *module)
{
    module->pml_send = send_and_wait;
    module->pml_recv = receive_and_wait;
    module->pml_isend = begin_send;
    module->pml_irecv = nbx_request_begin_receive;
    module->pml_isend_init = prepare_send;
    module->pml_irecv_init = prepare_receive;
    module->pml_start = nbx_requests_start;
}
