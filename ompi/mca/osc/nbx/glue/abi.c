/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether this build fits the Open MPI that has loaded it, and what can be done if not. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/communicator/communicator.h"
#include "ompi/errhandler/errhandler_predefined.h"
#include "ompi/group/group.h"
#include "ompi/op/op.h"

void nbx_find_abi_mismatch(nbx_abi_t *abi, const mca_base_component_t *component)
{
    static const nbx_structure_t structures[] = {
        NBX_STRUCTURE(ompi_communicator_t), NBX_STRUCTURE(ompi_datatype_t), NBX_STRUCTURE(ompi_group_t),
        NBX_STRUCTURE(ompi_op_t),           NBX_STRUCTURE(ompi_request_t),  NBX_STRUCTURE(ompi_win_t),
    };
    char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    PMPI_Get_library_version(running, &length);
    nbx_check_abi(abi, component, running, structures, sizeof structures / sizeof *structures);
}

int nbx_public_rank(ompi_communicator_t *comm)
{
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    return rank;
}

bool nbx_errors_are_fatal(ompi_communicator_t *comm)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    PMPI_Comm_get_errhandler(comm, &handler);
    const bool are_fatal = handler == MPI_ERRORS_ARE_FATAL;
    PMPI_Errhandler_free(&handler);
    return are_fatal;
}

void nbx_raise_fatal(const nbx_creation_t *creation, int error_class, const char *text)
{
    int code = error_class;
    /* The text of MPI_ERR_OTHER is "known error not in list". */
    if (error_class == MPI_ERR_OTHER && PMPI_Add_error_code(error_class, &code) == MPI_SUCCESS) {
        PMPI_Add_error_string(code, text);
    }
    ompi_communicator_t *comm = creation->comm;
    ompi_mpi_errors_are_fatal_comm_handler(&comm, &code, nbx_creating_call(creation->flavor), NULL);
}
