/* SPDX-License-Identifier: BSD-3-Clause */
/* Packing: buffers that are not one block of host memory, and the copy that a buffered send makes. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/mca/pml/base/pml_base_bsend.h"
#include "ompi/runtime/mpiruntime.h"
#include "opal/datatype/opal_datatype_internal.h"

bool nbx_may_see_devices;

/* Whether all blocks have one length and one distance, which the core copies faster than a convertor does. */
static bool find_stride(const nbx_call_t *call, nbx_pml_buffer_t *buffer)
{
    const opal_datatype_t *type = &call->type->super;
    const ptrdiff_t extent = type->ub - type->lb;
    if ((type->flags & OPAL_DATATYPE_FLAG_CONTIGUOUS) != 0) {
        buffer->block = call->count == 1 || extent == (ptrdiff_t)type->size ? 0 : type->size;
        buffer->stride = extent;
        return true;
    }
    if (type->opt_desc.used != 1) {
        return false;
    }
    const ddt_elem_desc_t *blocks = &type->opt_desc.desc->elem;
    if (call->count != 1 && extent != (ptrdiff_t)blocks->count * blocks->extent) {
        return false;
    }
    buffer->base = (char *)call->address + blocks->disp;
    buffer->block = type->size / blocks->count;
    buffer->stride = blocks->extent;
    return true;
}

void nbx_describe_buffer(const nbx_call_t *call, nbx_pml_buffer_t *buffer, opal_convertor_t *convertor)
{
    if (buffer->size == 0) {
        return;
    }
    buffer->is_on_device = nbx_may_see_devices && nbx_is_device_memory(buffer->base);
    if (find_stride(call, buffer) && (!buffer->is_on_device || buffer->block == 0)) {
        return;
    }
    OBJ_CONSTRUCT(convertor, opal_convertor_t);
    const opal_datatype_t *type = &call->type->super;
    if (call->is_send) {
        opal_convertor_copy_and_prepare_for_send(ompi_mpi_local_convertor, type, call->count, call->address,
                                                 0, convertor);
    } else {
        opal_convertor_copy_and_prepare_for_recv(ompi_mpi_local_convertor, type, call->count, call->address,
                                                 0, convertor);
    }
    buffer->convertor = convertor;
}

size_t nbx_convertor_pack(opal_convertor_t *convertor, void *to, size_t limit)
{
    struct iovec room = {to, limit};
    uint32_t rooms = 1;
    size_t packed = limit;
    opal_convertor_pack(convertor, &room, &rooms, &packed);
    return packed;
}

void nbx_convertor_unpack(opal_convertor_t *convertor, const void *from, size_t bytes)
{
    struct iovec data = {(void *)from, bytes};
    uint32_t parts = 1;
    opal_convertor_unpack(convertor, &data, &parts, &bytes);
}

void nbx_pml_copy_with_device(void *to, const void *from, size_t bytes)
{
    if (!nbx_device_copy(to, from, bytes)) {
        nbx_print("pml/nbx cannot go on: the accelerator could not copy a message's data");
        nbx_pml_end_job();
    }
}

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
    void *copy = size != 0 ? NBX_BSEND_ALLOCATE(call->comm, size) : NULL;
    if (size != 0 && copy == NULL) {
        nbx_pml_catch_up(); /* which may free the copies of earlier sends */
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
