/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether this build fits the Open MPI that has loaded it, and what can be done if not. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/communicator/communicator.h"
#include "ompi/errhandler/errcode.h"
#include "ompi/errhandler/errhandler_predefined.h"
#include "ompi/group/group.h"
#include "ompi/op/op.h"

#include <string.h>

void nbx_find_abi_mismatch(nbx_abi_t *abi, const mca_base_component_t *component)
{
    static const nbx_structure_t structures[] = {
        NBX_STRUCTURE(ompi_communicator_t), NBX_STRUCTURE(ompi_datatype_t), NBX_STRUCTURE(ompi_group_t),
        NBX_STRUCTURE(ompi_op_t),           NBX_STRUCTURE(ompi_request_t),  NBX_STRUCTURE(ompi_win_t),
    };
    nbx_check_abi(abi, component, structures, sizeof structures / sizeof *structures);
}

int nbx_public_rank(ompi_communicator_t *comm)
{
    int rank = 0;
    NBX_COMM_RANK(comm, &rank);
    return rank;
}

bool nbx_errors_are_fatal(ompi_communicator_t *comm)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    NBX_COMM_GET_ERRHANDLER(comm, &handler);
    const bool are_fatal = handler == MPI_ERRORS_ARE_FATAL;
    NBX_ERRHANDLER_FREE(&handler);
    return are_fatal;
}

void nbx_raise_fatal(const nbx_creation_t *creation, int error_class, const char *text)
{
    /* The text of MPI_ERR_OTHER is "known error not in list". */
    int code = error_class == MPI_ERR_OTHER ? ompi_mpi_errcode_add(error_class) : -1;
    if (code >= 0) {
        ompi_mpi_errnum_add_string(code, text, (int)strlen(text) + 1);
    } else {
        code = error_class;
    }
    ompi_communicator_t *comm = creation->comm;
    ompi_mpi_errors_are_fatal_comm_handler(&comm, &code, nbx_creating_call(creation->flavor), NULL);
}
