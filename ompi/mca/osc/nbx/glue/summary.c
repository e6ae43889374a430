/* SPDX-License-Identifier: BSD-3-Clause */
/* osc_nbx_summary. Open MPI does not record which component has made a window, so for the summary nbx counts
 * the calls of each one's select function. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/mca/pml/base/base.h"

#include "opal/mca/common/nbx/report/summary.h"

#include <stdio.h>
#include <string.h>

/* A select function is not told its component, so each needs a wrapper of its own. */
#define FOR_EACH_COMPONENT(apply) apply(nbx) apply(sm) apply(rdma) apply(pt2pt) apply(ucx) apply(portals4)

typedef struct {
    const char *name;
    ompi_osc_base_component_select_fn_t wrapper;
    ompi_osc_base_component_select_fn_t original;
    unsigned long windows;
} tally_t;

static int count(tally_t *tally, int status)
{
    __atomic_add_fetch(&tally->windows, status == OMPI_SUCCESS, __ATOMIC_RELAXED);
    return status;
}

#define DEFINE_TALLY(component)                                                                              \
    static tally_t component##_tally;                                                                        \
    static int component##_select(ompi_win_t *win, void **base, size_t size, nbx_disp_unit_t disp_unit,      \
                                  struct ompi_communicator_t *comm, struct opal_info_t *info, int flavor,    \
                                  int *model)                                                                \
    {                                                                                                        \
        return count(&component##_tally,                                                                     \
                     component##_tally.original(win, base, size, disp_unit, comm, info, flavor, model));     \
    }                                                                                                        \
    static tally_t component##_tally = {.name = #component, .wrapper = component##_select};
FOR_EACH_COMPONENT(DEFINE_TALLY)

#define LIST_TALLY(component) &component##_tally,
static tally_t *const tallies[] = {FOR_EACH_COMPONENT(LIST_TALLY) NULL};

/* A wrapper stays in place: nbx's code stays mapped. */
void nbx_summary_init(void)
{
    for (tally_t *const *tally = tallies; *tally != NULL; ++tally) {
        ompi_osc_base_component_t *component = nbx_find_component((*tally)->name);
        if (component != NULL && component->osc_select != (*tally)->wrapper) {
            (*tally)->original = component->osc_select;
            component->osc_select = (*tally)->wrapper;
        }
    }
}

void nbx_summary_print(void)
{
    if (nbx_rank_in_job(nbx_own_name()) != 0) {
        return;
    }
    char windows[256] = ""; /* more than all the tallies can fill */
    size_t length = 0;
    for (tally_t *const *tally = tallies; *tally != NULL; ++tally) {
        if ((*tally)->windows != 0) {
            length += (size_t)snprintf(windows + length, sizeof windows - length, "%sosc/%s (%lu)",
                                       length != 0 ? ", " : "", (*tally)->name, (*tally)->windows);
        }
    }
    const char *pml = mca_pml_base_selected_component.pmlm_version.mca_component_name;
    char components[512];
    snprintf(components, sizeof components, "ranks: %zu; windows: %s; messages: pml/%s", nbx_world_size(),
             length != 0 ? windows : "none", pml);
    nbx_print_summary(components, nbx_tally.windows != 0 || strcmp(pml, "nbx") == 0);
}
