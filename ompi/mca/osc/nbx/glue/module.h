/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue's files share. The glue is C because Open MPI's headers are not valid C++. */
#pragma once

#include "ompi_config.h"

#include "ompi/datatype/ompi_datatype.h"
#include "ompi/mca/osc/osc.h"
#include "ompi/request/request.h"
#include "ompi/win/win.h"

#include "ompi/mca/osc/nbx/api/core.h"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "opal/mca/common/nbx/glue/abi.h"
#include "opal/mca/common/nbx/glue/compat.h"

#pragma GCC visibility push(hidden)

typedef struct {
    ompi_osc_base_module_t super;
    nbx_window_t *window;
    struct nbx_wrapping *wrapping; /* only with the race checker or the profile */
} nbx_module_t;

static inline nbx_window_t *nbx_window_of(const ompi_win_t *win)
{
    return ((const nbx_module_t *)win->w_osc_module)->window;
}

/* Each fills in its part of a module's function table. */
void nbx_add_communication(ompi_osc_base_module_t *module);
void nbx_add_synchronisation(ompi_osc_base_module_t *module);

int nbx_module_create(const nbx_creation_t *creation, void **base);

extern nbx_parameters_t nbx_parameters;
void nbx_parameters_register(const mca_base_component_t *component);

void nbx_find_abi_mismatch(nbx_abi_t *abi, const mca_base_component_t *component);

/* Starts or stops keeping osc/ucx from being asked. */
void nbx_override_osc_ucx(bool wanted);
/* Whether Open MPI has kept this one-sided component. */
bool nbx_has_component(const char *name);
ompi_osc_base_component_t *nbx_find_component(const char *name);

/* Only with osc_nbx_summary: starts counting each component's windows, and prints the line on rank 0. */
void nbx_summary_init(void);
void nbx_summary_print(void);

/* With pml_monitoring_enable set, each operation must go to nbx_monitor. */
void nbx_monitoring_init(void);
bool nbx_is_monitored(void);
void nbx_monitor(const ompi_win_t *win, const nbx_access_t *access);

void nbx_info_subscribe(ompi_win_t *win);
void nbx_comm_notes_finalize(void);
/* For an attribute that duplicates do not inherit. MPI_KEYVAL_INVALID if there is no memory. */
int nbx_create_comm_keyval(MPI_Comm_delete_attr_function *on_delete);
void nbx_watch_for_finalize(void);

/* Elements of the predefined datatypes, by Fortran handle. */
enum { NBX_PREDEFINED_HANDLES = 128 };
extern uint8_t nbx_predefined_elements[NBX_PREDEFINED_HANDLES];
void nbx_elements_init(void);
nbx_element_t nbx_element_of(ompi_datatype_t *type);

/* NBX_ELEMENT_OPAQUE for any other type. */
static inline nbx_element_t nbx_element_of_predefined(const ompi_datatype_t *type)
{
    const unsigned handle = (unsigned)type->d_f_to_c_index;
    return handle < NBX_PREDEFINED_HANDLES ? nbx_predefined_elements[handle] : NBX_ELEMENT_OPAQUE;
}

void nbx_requests_init(void);
void nbx_requests_finalize(void);
/* Makes the call with a request for it. */
int nbx_access_with_request(ompi_win_t *win, nbx_access_t *access, ompi_request_t **handle);

#pragma GCC visibility pop
