/* SPDX-License-Identifier: BSD-3-Clause */
/* The MCA parameters. docs/parameters.md lists the same. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/mca/pml/base/base.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/util/output.h"

nbx_pml_parameters_t nbx_pml_parameters;

static const nbx_parameter_t table[] = {
    {"priority", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_pml_parameters.priority,
     "From 0 up, pml/nbx competes with the other pmls at this priority; -1 means that it serves only when "
     "named"},
    {"verbose", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_pml_parameters.verbose,
     "Above 0, print the priority and what it rests on, as pml_base_verbose 10 does"},
    {"report", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_pml_parameters.report,
     "Print each rank's counters at finalize"},
    {"request_leak_check", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_pml_parameters.request_leak_check,
     "Print at finalize how many requests were never completed or never freed"},
    {"tls", NBX_PARAMETER_TEXT, OPAL_INFO_LVL_4, &nbx_pml_parameters.tls,
     "Serve only if UCX has one of these transports; a leading ^ negates the list, and any allows all"},
    {"shortcuts", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_4, &nbx_pml_parameters.shared.shortcuts,
     "Use mailboxes and cross-memory copies on one host; if false, here or for osc/nbx, UCX carries "
     "everything for both"},
    {"helper", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_4, &nbx_pml_parameters.shared.helper,
     "Run a sleeping thread that sends what is still queued while this process computes outside MPI; if "
     "false, here or for osc/nbx, neither has it"},
    {"max_communicators", NBX_PARAMETER_INT, OPAL_INFO_LVL_5, &nbx_pml_parameters.max_communicators,
     "How many communicators may exist at once, with Open MPI's three; at least 16, and the same on all "
     "ranks"},
    {"progress_iterations", NBX_PARAMETER_INT, OPAL_INFO_LVL_6, &nbx_pml_parameters.progress_iterations,
     "How often a blocking call polls nbx's own worker for each time that it runs Open MPI's other "
     "components"},
    {"opal_mem_hooks", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_6, &nbx_pml_parameters.shared.opal_mem_hooks,
     "Tell UCX of released memory through Open MPI's hooks instead of its own; if false, here or for "
     "osc/nbx, neither does"},
};

void nbx_pml_parameters_register(const mca_base_component_t *component)
{
    nbx_pml_parameters = (nbx_pml_parameters_t){
        .priority = -1,
        .progress_iterations = 128,
        .max_communicators = 1 << 20,
        .tls = "any",
        .shared = {.shortcuts = true, .helper = true, .opal_mem_hooks = true},
    };
    nbx_pml_register_tidily(&(nbx_parameter_table_t){component, "pml", table, sizeof table / sizeof *table,
                                                     "num_disconnect multi_send_nb devices"});
}

bool nbx_pml_is_verbose(void)
{
    return nbx_pml_parameters.verbose > 0 ||
           opal_output_get_verbosity(ompi_pml_base_framework.framework_output) >= MCA_BASE_VERBOSE_COMPONENT;
}
