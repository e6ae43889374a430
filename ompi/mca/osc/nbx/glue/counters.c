/* SPDX-License-Identifier: BSD-3-Clause */
/* The counters as MPI_T performance variables. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "opal/mca/base/mca_base_pvar.h"

static int read_counter(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void)object;
    *(unsigned long long *)value = nbx_counter_total((uintptr_t)variable->ctx);
    return OMPI_SUCCESS;
}

void nbx_counters_register(const mca_base_component_t *component)
{
    for (uintptr_t index = 0; nbx_counter_name(index) != NULL; ++index) {
        mca_base_component_pvar_register(
            component, nbx_counter_name(index), "This process's total over all its osc/nbx windows",
            OPAL_INFO_LVL_4, MCA_BASE_PVAR_CLASS_COUNTER, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
            MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS,
            read_counter, NULL, NULL, (void *)index); // NOLINT(performance-no-int-to-ptr): never dereferenced
    }
}
