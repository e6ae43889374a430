/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal_config.h"

#include "opal/mca/base/mca_base_var.h"

#include "opal/mca/common/nbx/glue/parameters.h"

void nbx_register_as_typed(const nbx_parameter_table_t *table)
{
    static const mca_base_var_type_t types[] = {
        [NBX_PARAMETER_BOOL] = MCA_BASE_VAR_TYPE_BOOL,
        [NBX_PARAMETER_INT] = MCA_BASE_VAR_TYPE_INT,
        [NBX_PARAMETER_TEXT] = MCA_BASE_VAR_TYPE_STRING,
    };
    for (const nbx_parameter_t *one = table->parameters; one != table->parameters + table->count; ++one) {
        mca_base_component_var_register(table->component, one->name, one->help, types[one->kind], NULL, 0, 0,
                                        (mca_base_var_info_lvl_t)one->level, MCA_BASE_VAR_SCOPE_READONLY,
                                        one->storage);
    }
}

nbx_shared_parameters_t nbx_share_parameters(nbx_shared_parameters_t ours)
{
    static nbx_shared_parameters_t shared = {.shortcuts = true, .helper = true, .opal_mem_hooks = true};
    shared.workers = ours.workers > shared.workers ? ours.workers : shared.workers;
    shared.shortcuts &= ours.shortcuts;
    shared.helper &= ours.helper;
    shared.opal_mem_hooks &= ours.opal_mem_hooks;
    return shared;
}
