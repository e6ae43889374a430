/* SPDX-License-Identifier: BSD-3-Clause */
/* The component as Open MPI sees it: parameters and life cycle. */
#include "ompi/mca/osc/nbx/glue/module.h"
#include "ompi/mca/osc/nbx/glue/tools.h"

#include "ompi/mca/osc/base/base.h"
#include "opal/runtime/opal_progress.h"

#include "opal/mca/common/nbx/glue/counters.h"
#include "opal/mca/common/nbx/glue/services.h"
#include "opal/mca/common/nbx/glue/signals.h"

#include <unistd.h>

OMPI_DECLSPEC extern ompi_osc_base_component_t mca_osc_nbx_component;

static bool progress_is_registered;

/* If this does not fit, nbx does nothing but say so at the first window. */
static nbx_abi_t abi;

static nbx_counter_table_t counters = {.component = &mca_osc_nbx_component.osc_version,
                                       .help = "This process's total over all its osc/nbx windows",
                                       .name = nbx_counter_name,
                                       .value = nbx_counter_total};

static bool fits(void)
{
    return nbx_abi_fits(&abi);
}

__attribute__((constructor)) static void before_ucx_is_initialised(void)
{
    nbx_note_signal_handlers();
}

static int component_register(void)
{
    const mca_base_component_t *self = &mca_osc_nbx_component.osc_version;
    nbx_find_abi_mismatch(&abi, self);
    if (fits()) {
        nbx_parameters_register(self);
        nbx_counters_register(&counters);
    }
    return OMPI_SUCCESS;
}

/* In some releases osc_init comes after the modex, so the modex entries are published here. */
static int component_open(void)
{
    if (fits()) {
        nbx_share_parameters(nbx_parameters.shared); /* pml/nbx may start the context before our init */
        nbx_tools_at_open();
    }
    if (fits() && !(nbx_modex_put_number(NBX_PID_MODEX_KEY, (uint32_t)getpid()) &&
                    nbx_modex_put_number(NBX_OSC_MODEX_KEY, NBX_OSC_WIRE_VERSION))) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    if (fits()) {
        nbx_component_announce();
    }
    return OMPI_SUCCESS;
}

static int component_init(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
    if (!fits()) {
        return OMPI_SUCCESS;
    }
    nbx_parameters.shared = nbx_share_parameters(nbx_parameters.shared);
    if (!nbx_component_init(&nbx_parameters,
                            nbx_verbosity(&ompi_osc_base_framework, nbx_parameters.verbose))) {
        return OMPI_ERR_OUT_OF_RESOURCE;
    }
    nbx_guard_against_shmem();
    nbx_tools_at_init();
    if (nbx_parameters.summary) {
        nbx_summary_init();
    }
    /* osc/ucx takes the CUDA pointers that nbx cannot. */
    nbx_override_osc_ucx(nbx_parameters.replace_ucx && !nbx_is_legacy_cuda_build());
    return OMPI_SUCCESS;
}

/* The first window calls this. Requests and datatypes do not exist yet at osc_init. */
void nbx_begin_serving(void)
{
    nbx_elements_init();
    nbx_requests_init();
    nbx_monitoring_init();
    nbx_watch_for_finalize();
    opal_progress_register(nbx_component_progress);
    progress_is_registered = true;
}

static int component_finalize(void)
{
    nbx_tools_at_finalize();
    if (nbx_parameters.summary) {
        nbx_summary_print();
    }
    nbx_override_osc_ucx(false);
    nbx_comm_notes_finalize();
    if (progress_is_registered) {
        opal_progress_unregister(nbx_component_progress);
    }
    /* UCX also starts for a window that another component then wins. The first counter is of windows. */
    if (progress_is_registered && nbx_parameters.report && nbx_counter_total(0) != 0) {
        nbx_counters_print(&counters);
    }
    nbx_component_finalize();
    if (progress_is_registered) {
        nbx_requests_finalize();
    }
    progress_is_registered = false;
    return OMPI_SUCCESS;
}

static nbx_creation_t creation_of(ompi_win_t *win, void **base, size_t size, nbx_disp_unit_t disp_unit,
                                  struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor)
{
    return (nbx_creation_t){win,  comm,     info, flavor, flavor == MPI_WIN_FLAVOR_CREATE ? *base : NULL,
                            size, disp_unit};
}

static int component_query(ompi_win_t *win, void **base, size_t size, nbx_disp_unit_t disp_unit,
                           struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor)
{
    const nbx_creation_t creation = creation_of(win, base, size, disp_unit, comm, info, flavor);
    if (!fits()) {
        nbx_report_abi_mismatch(&creation, abi.words);
        return -1;
    }
    return nbx_component_query(&creation);
}

static int component_select(ompi_win_t *win, void **base, size_t size, nbx_disp_unit_t disp_unit,
                            struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor,
                            int *model)
{
    const nbx_creation_t creation = creation_of(win, base, size, disp_unit, comm, info, flavor);
    *model = MPI_WIN_UNIFIED;
    const int error = nbx_module_create(&creation, base);
    if (error == OMPI_SUCCESS) {
        nbx_tools_at_select(win);
    }
    return error;
}

ompi_osc_base_component_t mca_osc_nbx_component = {
    .osc_version =
        {
            NBX_OSC_INTERFACE,
            .mca_component_name = "nbx",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
            .mca_open_component = component_open,
            .mca_register_component_params = component_register,
        },
    .osc_init = component_init,
    .osc_query = component_query,
    .osc_select = component_select,
    .osc_finalize = component_finalize,
};
NBX_COMPONENT_INIT(ompi, osc)
