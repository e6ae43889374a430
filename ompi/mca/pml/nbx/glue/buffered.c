/* SPDX-License-Identifier: BSD-3-Clause */
/* Buffered sends, in the buffer that the program has attached. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"
#include "ompi/runtime/mpiruntime.h"

static void pack_into(void *copy, size_t size, const nbx_call_t *call)
{
    opal_convertor_t convertor;
    OBJ_CONSTRUCT(&convertor, opal_convertor_t);
    opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, &call->type->super, call->count,
                                             call->address, 0, &convertor);
    nbx_convertor_pack(&convertor, copy, size);
    OBJ_DESTRUCT(&convertor);
}

int nbx_send_buffered(const nbx_call_t *call)
{
    const size_t size = call->count * call->type->super.size;
    void *copy = NULL;
    /* An attempt that fails makes progress, which may free the copies of earlier sends. */
    for (int attempt = 0; attempt < 2 && size != 0 && copy == NULL; ++attempt) {
        copy = NBX_BSEND_ALLOCATE(call->comm, size);
    }
    if (size != 0 && copy == NULL) {
        return OMPI_ERR_BUFFER;
    }
    if (size != 0) {
        pack_into(copy, size, call);
    }
    const nbx_call_t packed = {copy,       size,      MPI_BYTE, call->comm,
                               call->rank, call->tag, true,     MCA_PML_BASE_SEND_STANDARD};
    return nbx_send_detached(&packed, copy);
}
