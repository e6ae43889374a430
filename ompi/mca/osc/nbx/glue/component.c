/* SPDX-License-Identifier: BSD-3-Clause */
/* The component as Open MPI sees it: parameters and life cycle. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/mca/osc/base/base.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/runtime/opal_progress.h"

OMPI_DECLSPEC extern ompi_osc_base_component_t mca_osc_nbx_component;

static nbx_parameters_t parameters;
static bool progress_is_registered;

static void add_parameter(const char *name, const char *help, mca_base_var_type_t type,
                          mca_base_var_info_lvl_t level, void *storage)
{
    mca_base_component_var_register(&mca_osc_nbx_component.osc_version, name, help, type, NULL, 0, 0, level,
                                    MCA_BASE_VAR_SCOPE_READONLY, storage);
}

static int register_parameters(void)
{
    parameters = (nbx_parameters_t){
        .priority = -1, .stall_seconds = 60, .shortcuts = true, .helper = true, .opal_mem_hooks = true};
    add_parameter("priority", "Priority of osc/nbx when it can serve; -1 takes it from what UCX offers",
                  MCA_BASE_VAR_TYPE_INT, OPAL_INFO_LVL_3, &parameters.priority);
    add_parameter(
        "shortcuts",
        "Use loads and stores on mapped memory, mailboxes on one host, and batches for small puts and "
        "gets where UCX emulates RMA; if false, every contiguous put and get goes through UCX",
        MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_4, &parameters.shortcuts);
    add_parameter("helper",
                  "Run a sleeping thread that serves origins while this process computes outside MPI",
                  MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_4, &parameters.helper);
    add_parameter("workers",
                  "UCX workers over which windows are spread, at most 64; 0 means one, or with "
                  "MPI_THREAD_MULTIPLE one for each core of the process, up to four",
                  MCA_BASE_VAR_TYPE_INT, OPAL_INFO_LVL_5, &parameters.workers);
    add_parameter("stall_seconds", "A wait that lasts longer prints once what it waits for; 0 means never",
                  MCA_BASE_VAR_TYPE_INT, OPAL_INFO_LVL_3, &parameters.stall_seconds);
    add_parameter("report", "Print each rank's counters at finalize", MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_3,
                  &parameters.report);
    add_parameter("no_locks", "Default of the info key no_locks", MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_5,
                  &parameters.no_locks);
    add_parameter("acc_single_intrinsic", "Default of the info key acc_single_intrinsic",
                  MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_5, &parameters.acc_single_intrinsic);
    add_parameter("opal_mem_hooks", "Tell UCX of released memory through Open MPI's hooks instead of its own",
                  MCA_BASE_VAR_TYPE_BOOL, OPAL_INFO_LVL_6, &parameters.opal_mem_hooks);
    nbx_counters_register(&mca_osc_nbx_component.osc_version);
    return OMPI_SUCCESS;
}

/* In some releases osc_init comes after the modex, so the card is published here. */
static int component_open(void)
{
    return nbx_card_publish(NBX_OSC_CARD, NBX_OSC_WIRE_VERSION) ? OMPI_SUCCESS : OMPI_ERR_NOT_AVAILABLE;
}

static int component_init(bool progress_threads, bool mpi_threads)
{
    (void)progress_threads;
    (void)mpi_threads;
    return nbx_component_init(&parameters) ? OMPI_SUCCESS : OMPI_ERR_OUT_OF_RESOURCE;
}

/* The first window calls this. Requests and datatypes do not exist yet at osc_init. */
void nbx_begin_serving(void)
{
    nbx_elements_init();
    nbx_requests_init();
    opal_progress_register(nbx_component_progress);
    progress_is_registered = true;
}

static int component_finalize(void)
{
    if (progress_is_registered) {
        opal_progress_unregister(nbx_component_progress);
    }
    nbx_component_finalize();
    if (progress_is_registered) {
        nbx_requests_finalize();
    }
    progress_is_registered = false;
    return OMPI_SUCCESS;
}

static nbx_creation_t creation_of(ompi_win_t *win, void **base, size_t size, int disp_unit,
                                  struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor)
{
    return (nbx_creation_t){win,  comm,     info, flavor, flavor == MPI_WIN_FLAVOR_CREATE ? *base : NULL,
                            size, disp_unit};
}

static int component_query(ompi_win_t *win, void **base, size_t size, int disp_unit,
                           struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor)
{
    const nbx_creation_t creation = creation_of(win, base, size, disp_unit, comm, info, flavor);
    return nbx_component_query(&creation);
}

static int component_select(ompi_win_t *win, void **base, size_t size, int disp_unit,
                            struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor,
                            int *model)
{
    const nbx_creation_t creation = creation_of(win, base, size, disp_unit, comm, info, flavor);
    *model = MPI_WIN_UNIFIED;
    return nbx_module_create(&creation, base);
}

ompi_osc_base_component_t mca_osc_nbx_component = {
    .osc_version =
        {
            OMPI_OSC_BASE_VERSION_3_0_0,
            .mca_component_name = "nbx",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
            .mca_open_component = component_open,
            .mca_register_component_params = register_parameters,
        },
    .osc_init = component_init,
    .osc_query = component_query,
    .osc_select = component_select,
    .osc_finalize = component_finalize,
};
