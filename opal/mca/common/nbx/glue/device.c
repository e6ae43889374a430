/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal/mca/common/nbx/glue/compat.h"

#include "opal/mca/common/nbx/glue/services.h"

#include <dlfcn.h>
#include <string.h>

bool nbx_has_legacy_cuda(void)
{
    /* The driver stays loaded, as it does for Open MPI's own components. */
    return nbx_is_legacy_cuda_build() && dlopen("libcuda.so.1", RTLD_LAZY) != NULL;
}

#if NBX_HAVE_ACCELERATORS

#include "opal/constants.h"
#include "opal/mca/accelerator/accelerator.h"
#include "opal/mca/accelerator/base/base.h"

bool nbx_is_legacy_cuda_build(void)
{
    return false;
}

bool nbx_has_accelerator(void)
{
    return strcmp(opal_accelerator_base_selected_component.base_version.mca_component_name, "null") != 0;
}

static bool find_device(const void *address, int *device)
{
    uint64_t flags = 0;
    *device = MCA_ACCELERATOR_NO_DEVICE_ID;
    return address != NULL && opal_accelerator.check_addr(address, device, &flags) > 0;
}

bool nbx_is_device_memory(const void *address)
{
    int device = 0;
    return find_device(address, &device);
}

bool nbx_device_copy(void *to, const void *from, size_t bytes)
{
    static const opal_accelerator_transfer_type_t by_source_and_destination[2][2] = {
        {MCA_ACCELERATOR_TRANSFER_HTOH, MCA_ACCELERATOR_TRANSFER_HTOD},
        {MCA_ACCELERATOR_TRANSFER_DTOH, MCA_ACCELERATOR_TRANSFER_DTOD}};
    int source = 0;
    int destination = 0;
    const opal_accelerator_transfer_type_t type =
        by_source_and_destination[find_device(from, &source)][find_device(to, &destination)];
    if (type == MCA_ACCELERATOR_TRANSFER_HTOH) {
        memmove(to, from, bytes);
        return true;
    }
    return opal_accelerator.mem_copy(destination, source, to, from, bytes, type) == OPAL_SUCCESS;
}

#else

#include "opal/runtime/opal_params.h"

bool nbx_is_legacy_cuda_build(void)
{
    return opal_cuda_support;
}

bool nbx_has_accelerator(void)
{
    return false;
}

bool nbx_is_device_memory(const void *address)
{
    (void)address;
    return false;
}

bool nbx_device_copy(void *to, const void *from, size_t bytes)
{
    memmove(to, from, bytes);
    return true;
}

#endif
