/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that return a request. */
#include "ompi/mca/pml/nbx/glue/module.h"

static int begin_send(const void *address, size_t count, ompi_datatype_t *type, int rank, int tag,
                      mca_pml_base_send_mode_t mode, ompi_communicator_t *comm, ompi_request_t **handle)
{
    const nbx_call_t call = {(void *)address, count, type, comm, rank, tag, true, mode};
    if (nbx_sends_at_once(&call, false)) {
        *handle = &ompi_request_empty;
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

void nbx_add_nonblocking(mca_pml_base_module_t *module)
{
    module->pml_isend = begin_send;
    module->pml_irecv = nbx_request_begin_receive;
    module->pml_isend_init = prepare_send;
    module->pml_irecv_init = prepare_receive;
    module->pml_start = nbx_requests_start;
}
