/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal_config.h"

#include "opal/mca/base/mca_base_pvar.h"
#include "opal/mca/common/nbx/glue/counters.h"
#include "opal/mca/common/nbx/glue/services.h"

#include <inttypes.h>
#include <stdio.h>

/* Open MPI numbers variables in order of registration, so a table's counters have consecutive indices. */
static int read_counter(const mca_base_pvar_t *variable, void *value, void *object)
{
    (void)object;
    const nbx_counter_table_t *table = variable->ctx;
    *(unsigned long long *)value = table->value((size_t)(variable->pvar_index - table->first_variable));
    return OPAL_SUCCESS;
}

void nbx_counters_register(nbx_counter_table_t *table)
{
    for (size_t index = 0; table->name(index) != NULL; ++index) {
        const int variable = mca_base_component_pvar_register(
            table->component, table->name(index), table->help, OPAL_INFO_LVL_4, MCA_BASE_PVAR_CLASS_COUNTER,
            MCA_BASE_VAR_TYPE_UNSIGNED_LONG_LONG, NULL, MCA_BASE_VAR_BIND_NO_OBJECT,
            MCA_BASE_PVAR_FLAG_READONLY | MCA_BASE_PVAR_FLAG_CONTINUOUS, read_counter, NULL, NULL, table);
        if (variable < 0) {
            return;
        }
        table->first_variable = variable - (int)index;
    }
}

void nbx_counters_print(const nbx_counter_table_t *table)
{
    char line[1024];
    int length = snprintf(line, sizeof line, "%s/nbx rank %" PRIu32 ":", table->component->mca_type_name,
                          nbx_rank_in_job(nbx_own_name()));
    for (size_t index = 0; table->name(index) != NULL && (size_t)length < sizeof line; ++index) {
        length += snprintf(line + length, sizeof line - (size_t)length, " %s=%" PRIu64, table->name(index),
                           table->value(index));
    }
    nbx_print(line);
}
