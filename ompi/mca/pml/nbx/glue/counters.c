/* SPDX-License-Identifier: BSD-3-Clause */
/* The counters, as MPI_T performance variables and as a line at finalize. docs/parameters.md lists the same.
 */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "opal/mca/base/mca_base_pvar.h"

#include <stdio.h>

unsigned long long nbx_pml_counters[NBX_PML_COUNTER_COUNT];

static const char *const names[NBX_PML_COUNTER_COUNT] = {
    "eager_sends",     "offered_sends", "batched_sends",     "unexpected_messages",
    "copied_receives", "ucx_receives",  "streamed_receives",
};

void nbx_pml_counters_register(const mca_base_component_t *component)
{
    for (size_t index = 0; index < NBX_PML_COUNTER_COUNT; ++index) {
        mca_base_component_pvar_register(
            component, names[index], "This process's total over all its communicators", OPAL_INFO_LVL_4,
            MCA_BASE_PVAR_CLASS_COUNTER, MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL,
            MCA_BASE_VAR_BIND_NO_OBJECT, MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, NULL,
            NULL, NULL, &nbx_pml_counters[index]);
    }
}

void nbx_pml_counters_report(void)
{
    char line[512];
    int length = snprintf(line, sizeof line, "pml/nbx rank %u:", (uint32_t)nbx_own_name());
    for (size_t index = 0; index < NBX_PML_COUNTER_COUNT; ++index) {
        length += snprintf(line + length, sizeof line - (size_t)length, " %s=%llu", names[index],
                           nbx_pml_counters[index]);
    }
    nbx_print(line);
}
