/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal_config.h"

#include "opal/mca/base/mca_base_var.h"

#include "opal/mca/base/base.h"
#include "opal/mca/common/nbx/config/parameter_table.h"
#include "opal/mca/common/nbx/glue/services.h"
#include "opal/util/output.h"

void nbx_register_as_typed(const nbx_parameter_table_t *table)
{
    static const mca_base_var_type_t types[] = {
        [NBX_PARAMETER_BOOL] = MCA_BASE_VAR_TYPE_BOOL,
        [NBX_PARAMETER_INT] = MCA_BASE_VAR_TYPE_INT,
        [NBX_PARAMETER_SIZE] = MCA_BASE_VAR_TYPE_SIZE_T,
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
    static nbx_shared_parameters_t shared = {
        .shortcuts = true, .progress_thread = true, .opal_mem_hooks = true};
    shared.workers = ours.workers > shared.workers ? ours.workers : shared.workers;
    shared.shortcuts &= ours.shortcuts;
    shared.progress_thread &= ours.progress_thread;
    shared.opal_mem_hooks &= ours.opal_mem_hooks;
    return shared;
}

bool nbx_user_names_components(const mca_base_framework_t *framework)
{
    const char *selection = framework->framework_selection;
    return selection != NULL && selection[0] != '\0' && selection[0] != '^';
}

int nbx_verbosity(const mca_base_framework_t *framework, int own)
{
    const int level = opal_output_get_verbosity(framework->framework_output);
    return level >= MCA_BASE_VERBOSE_COMPONENT && level > own ? level : own;
}
