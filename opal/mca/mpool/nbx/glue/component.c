/* SPDX-License-Identifier: BSD-3-Clause */
/* The component as Open MPI sees it. Open MPI asks every mpool component at each MPI_Alloc_mem. */
#include "opal_config.h"

#include "opal/constants.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/mca/mpool/base/base.h"

#include "opal/mca/common/nbx/glue/compat.h"
#include "opal/mca/common/nbx/glue/signals.h"
#include "opal/mca/mpool/nbx/api/core.h"

OPAL_DECLSPEC extern mca_mpool_base_component_t mca_mpool_nbx_component;

static nbx_mpool_parameters_t parameters;

static const nbx_parameter_t table[] = {
    {"priority", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &parameters.priority,
     "Above 50, MPI_Alloc_mem takes memory that other ranks of the host can map; 0 leaves it to malloc"},
    {"verbose", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &parameters.verbose,
     "Say where MPI_Alloc_mem takes its memory"},
    {"max_size", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_5, &parameters.max_size,
     "Larger blocks come from malloc; 0 means 4M where only malloc has huge pages, and otherwise no limit"},
};

__attribute__((constructor)) static void before_ucx_is_initialised(void)
{
    nbx_note_signal_handlers();
}

static void *pool_allocate(mca_mpool_base_module_t *module, size_t size, size_t alignment, uint32_t flags)
{
    (void)module;
    (void)flags;
    return nbx_mpool_allocate(size, alignment);
}

static void pool_free(mca_mpool_base_module_t *module, void *block)
{
    (void)module;
    nbx_mpool_free(block);
}

static mca_mpool_base_module_t pool_module = {
    .mpool_component = &mca_mpool_nbx_component,
    .mpool_alloc = pool_allocate,
    .mpool_free = pool_free,
};

static int component_register(void)
{
    parameters = (nbx_mpool_parameters_t){.priority = 60};
    nbx_mpool_register_table(&(nbx_parameter_table_t){&mca_mpool_nbx_component.mpool_version, "mpool", table,
                                                      sizeof table / sizeof *table, ""});
    return OPAL_SUCCESS;
}

/* Open MPI now forgets whose blocks are whose. If a later session frees one of ours, it goes to the built-in
 * module, which only calls free. */
static int component_close(void)
{
    if (nbx_mpool_trim() && mca_mpool_base_default_module->mpool_component == NULL) {
        mca_mpool_base_default_module->mpool_free = pool_free;
    }
    return OPAL_SUCCESS;
}

/* Hints ask for a special kind of memory, which is another component's job. */
static int component_query(const char *hints, int *priority, mca_mpool_base_module_t **module)
{
    if (hints != NULL || parameters.priority <= 0 || !nbx_mpool_start(&parameters)) {
        return OPAL_ERR_NOT_AVAILABLE;
    }
    *priority = parameters.priority;
    *module = &pool_module;
    return OPAL_SUCCESS;
}

mca_mpool_base_component_t mca_mpool_nbx_component = {
    .mpool_version =
        {
            NBX_MPOOL_INTERFACE,
            .mca_component_name = "nbx",
            MCA_BASE_MAKE_VERSION(component, OPAL_MAJOR_VERSION, OPAL_MINOR_VERSION, OPAL_RELEASE_VERSION),
            .mca_close_component = component_close,
            .mca_register_component_params = component_register,
        },
    .mpool_query = component_query,
};
NBX_COMPONENT_INIT(opal, mpool)
