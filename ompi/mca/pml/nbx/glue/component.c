/* SPDX-License-Identifier: BSD-3-Clause */
/* The component as Open MPI sees it: its life cycle. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/group/group.h"
#include "ompi/mca/pml/base/base.h"
#include "ompi/message/message.h"
#include "ompi/runtime/params.h"

#include "opal/mca/common/nbx/glue/abi.h"
#include "opal/mca/common/nbx/glue/signals.h"

#include <string.h>

OMPI_DECLSPEC extern mca_pml_base_component_t mca_pml_nbx_component;

/* After an ABI mismatch, pml/nbx does nothing but report it if the user has named pml/nbx. */
static nbx_abi_t abi;
static bool is_started;

__attribute__((constructor)) static void before_ucx_is_initialised(void)
{
    nbx_note_signal_handlers();
}

static int component_register(void)
{
    static const nbx_structure_t structures[] = {
        NBX_STRUCTURE(ompi_communicator_t), NBX_STRUCTURE(ompi_datatype_t), NBX_STRUCTURE(ompi_group_t),
        NBX_STRUCTURE(ompi_message_t),      NBX_STRUCTURE(ompi_request_t),  NBX_STRUCTURE(opal_convertor_t),
    };
    const mca_base_component_t *self = &mca_pml_nbx_component.pmlm_version;
    nbx_check_abi(&abi, self, structures, sizeof structures / sizeof *structures);
    if (nbx_abi_fits(&abi)) {
        nbx_pml_parameters_register(self);
        nbx_pml_counter_table.component = self;
        nbx_counters_register(&nbx_pml_counter_table);
    }
    return OMPI_SUCCESS;
}

/* Unless the user names a pml, Open MPI asks only those on a list of its own. */
static int component_open(void)
{
    if (nbx_abi_fits(&abi) && nbx_pml_parameters.priority >= 0 &&
        !nbx_user_names_components(&ompi_pml_base_framework)) {
        opal_pointer_array_add(&mca_pml_base_pml, strdup("nbx"));
    }
    return OMPI_SUCCESS;
}

static bool wants_fault_tolerance(void)
{
#if NBX_HAVE_ULFM
    return ompi_ftmpi_enabled;
#else
    return false;
#endif
}

static mca_pml_base_module_t *component_init(int *priority, bool progress_threads, bool mpi_threads)
{
    static mca_pml_base_module_t module = {.pml_progress = nbx_pml_progress};
    (void)progress_threads;
    (void)mpi_threads;
    if (!nbx_abi_fits(&abi)) {
        nbx_pml_report_abi_mismatch(abi.words);
        return NULL;
    }
    if (wants_fault_tolerance()) {
        nbx_print(
            "pml/nbx cannot serve this job: it has no fault tolerance, and mpi_ft_enable asks for that");
        return NULL;
    }
    nbx_guard_against_shmem();
    nbx_pml_parameters.shared = nbx_share_parameters(nbx_pml_parameters.shared);
    *priority = nbx_pml_start(&nbx_pml_parameters, nbx_user_names_components(&ompi_pml_base_framework));
    if (*priority < 0) {
        return NULL;
    }
    is_started = true;
    nbx_requests_init();
    nbx_add_membership(&module);
    nbx_add_sends_and_receives(&module);
    nbx_add_probes(&module);
    return &module;
}

static int component_finalize(void)
{
    if (is_started) {
        is_started = false;
        nbx_pml_stop();
        nbx_requests_finalize();
        if (nbx_pml_parameters.report) {
            nbx_counters_print(&nbx_pml_counter_table);
        }
    }
    return OMPI_SUCCESS;
}

mca_pml_base_component_t mca_pml_nbx_component = {
    .pmlm_version =
        {
            NBX_PML_INTERFACE,
            .mca_component_name = "nbx",
            MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION),
            .mca_open_component = component_open,
            .mca_register_component_params = component_register,
        },
    .pmlm_init = component_init,
    .pmlm_finalize = component_finalize,
};
NBX_COMPONENT_INIT(ompi, pml)
