/* SPDX-License-Identifier: BSD-3-Clause */
/* What deferred unlocks and the race checker need to know of the job's other components. */
#include "ompi_config.h"

#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/pml/base/base.h"
#include "opal/mca/base/mca_base_var.h"

#include "ompi/mca/osc/nbx/glue/services.h"

#include <string.h>

bool nbx_pml_is_nbx(void)
{
    return strcmp(mca_pml_base_selected_component.pmlm_version.mca_component_name, "nbx") == 0;
}

bool nbx_coll_uses_pml(const char *name)
{
    static const char *const known[] = {"accelerator", "adapt",  "basic",      "cuda", "ftagree", "han",
                                        "inter",       "libnbc", "monitoring", "self", "sync",    "tuned"};
    for (size_t index = 0; index < sizeof known / sizeof *known; ++index) {
        if (strcmp(name, known[index]) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_turned_off_by(const char *component, const char *parameter)
{
    const int index = mca_base_var_find("ompi", "coll", component, parameter);
    const mca_base_var_t *variable = NULL;
    const int *value = NULL;
    return index >= 0 && mca_base_var_get(index, &variable) == OPAL_SUCCESS &&
           variable->mbv_type == MCA_BASE_VAR_TYPE_INT &&
           mca_base_var_get_value(index, &value, NULL, NULL) == OPAL_SUCCESS && *value <= 0;
}

const char *nbx_collectives_beside_pml(void)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_coll_base_framework.framework_components, mca_base_component_list_item_t)
    {
        const char *name = item->cli_component->mca_component_name;
        if (!nbx_coll_uses_pml(name) && !is_turned_off_by(name, "priority") &&
            !is_turned_off_by(name, "enable")) {
            return name;
        }
    }
    return NULL;
}
