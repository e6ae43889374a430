/* SPDX-License-Identifier: BSD-3-Clause */
/* Gives osc/nbx a call at the start of MPI_Finalize, before the barrier after which other ranks may leave.
 * That is when Open MPI deletes the attributes of MPI_COMM_SELF. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/attribute/attribute.h"
#include "ompi/communicator/communicator.h"
#include "ompi/runtime/mpiruntime.h"
#include "ompi/runtime/params.h"
#if NBX_HAVE_SESSIONS
#include "ompi/instance/instance.h"
#endif

/* While a session outlasts MPI_Finalize, so do all windows, and another thread may be using them. */
static bool has_other_session(void)
{
#if NBX_HAVE_SESSIONS
    return ompi_instance_count > 1;
#else
    return false;
#endif
}

static int on_delete(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm;
    (void)keyval;
    (void)value;
    (void)state;
    if (!has_other_session()) {
        nbx_component_before_finalize();
    }
    return MPI_SUCCESS;
}

void nbx_watch_for_finalize(void)
{
    /* Neither a session nor an asynchronous MPI_Finalize ends with a barrier. */
    if (ompi_mpi_state != OMPI_MPI_STATE_INIT_COMPLETED || ompi_async_mpi_finalize) {
        return;
    }
    ompi_communicator_t *self = &ompi_mpi_comm_self.comm;
    int keyval = nbx_create_comm_keyval(on_delete);
    if (keyval != MPI_KEYVAL_INVALID) {
        ompi_attr_set_c(COMM_ATTR, self, &self->c_keyhash, keyval, NULL, false);
        ompi_attr_free_keyval(COMM_ATTR, &keyval, false); /* the attribute keeps it alive */
    }
}
