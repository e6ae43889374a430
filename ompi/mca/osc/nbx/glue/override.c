/* SPDX-License-Identifier: BSD-3-Clause */
/* The other one-sided components: overriding osc/ucx's query, and asking whether any would take over.
 *
 * Open MPI calls every component's query for each window, whatever the priorities. Since 5.0, osc/ucx's query
 * starts a UCX context, and prints an error if it then declines. Only the user's parameter "osc" keeps a
 * component from being asked, so a build in Open MPI's tree has to override the query too. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/mca/osc/base/base.h"

#include <string.h>

static ompi_osc_base_component_query_fn_t stock_query;
static bool is_overriding;

static ompi_osc_base_component_t *component_in(const mca_base_component_list_item_t *item)
{
    return (ompi_osc_base_component_t *)item->cli_component;
}

static bool is_called(const ompi_osc_base_component_t *component, const char *name)
{
    return strcmp(component->osc_version.mca_component_name, name) == 0;
}

ompi_osc_base_component_t *nbx_find_component(const char *name)
{
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_osc_base_framework.framework_components, mca_base_component_list_item_t)
    {
        if (is_called(component_in(item), name)) {
            return component_in(item);
        }
    }
    return NULL;
}

/* A rank without nbx still asks osc/ucx, and all ranks must come to the same choice. */
static int query_in_place_of_stock(ompi_win_t *win, void **base, size_t size, nbx_disp_unit_t disp_unit,
                                   struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor)
{
    if (is_overriding && nbx_component_is_everywhere(comm)) {
        return -1;
    }
    return stock_query(win, base, size, disp_unit, comm, info, flavor);
}

/* Open MPI calls osc_init from a loop over its components, so nbx cannot take osc/ucx out of that list.
 * The override is never undone: nbx's code stays mapped, and forwards the call when it is not wanted. */
void nbx_override_osc_ucx(bool wanted)
{
    is_overriding = wanted && !nbx_user_names_components(&ompi_osc_base_framework);
    ompi_osc_base_component_t *ucx = is_overriding ? nbx_find_component("ucx") : NULL;
    if (ucx != NULL && ucx->osc_query != query_in_place_of_stock) {
        stock_query = ucx->osc_query;
        ucx->osc_query = query_in_place_of_stock;
    }
}

bool nbx_has_component(const char *name)
{
    return nbx_find_component(name) != NULL;
}

/* Open MPI does not tell a component what the others answered, so nbx asks them itself. */
bool nbx_has_successor(const nbx_creation_t *creation)
{
    void *base = creation->base;
    mca_base_component_list_item_t *item = NULL;
    OPAL_LIST_FOREACH(item, &ompi_osc_base_framework.framework_components, mca_base_component_list_item_t)
    {
        const ompi_osc_base_component_t *component = component_in(item);
        /* osc/monitoring only wraps another. */
        if (!is_called(component, "nbx") && !is_called(component, "monitoring") &&
            component->osc_query(creation->win, &base, creation->size, (nbx_disp_unit_t)creation->disp_unit,
                                 creation->comm, creation->info, creation->flavor) >= 0) {
            return true;
        }
    }
    return false;
}
