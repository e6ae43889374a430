/* SPDX-License-Identifier: BSD-3-Clause */
/* Whether this build fits the Open MPI that has loaded it, and what can be done if not. Open MPI's loader
 * does not check. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/communicator/communicator.h"
#include "ompi/errhandler/errhandler_predefined.h"
#include "ompi/group/group.h"
#include "ompi/op/op.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const opal_class_t *loaded;
    size_t size_when_built;
} structure_t;

#define STRUCTURE(type)                                                                                      \
    {                                                                                                        \
        OBJ_CLASS(type), sizeof(type)                                                                        \
    }

/* A patch release may or may not move a field, so its number says nothing. But each class in the library
 * records its size. These are the structures that the glue reads. */
static const structure_t structures[] = {
    STRUCTURE(ompi_communicator_t), STRUCTURE(ompi_datatype_t), STRUCTURE(ompi_group_t),
    STRUCTURE(ompi_op_t),           STRUCTURE(ompi_request_t),  STRUCTURE(ompi_win_t),
};

bool nbx_find_abi_mismatch(char *words, size_t capacity)
{
    char running[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    PMPI_Get_library_version(running, &length);
    running[strcspn(running, ",")] = '\0';
    char series[32];
    snprintf(series, sizeof series, "v%d.%d.", OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION);

    const int said = snprintf(words, capacity, "it was built for Open MPI %s%d, and this is %.64s", series,
                              OMPI_RELEASE_VERSION, running);
    if (strstr(running, series) == NULL) {
        return true;
    }
    for (size_t index = 0; index < sizeof structures / sizeof *structures; ++index) {
        const structure_t *one = &structures[index];
        if (one->loaded->cls_sizeof != one->size_when_built) {
            snprintf(words + said, capacity - (size_t)said, ", whose %s has %zu bytes instead of %zu",
                     one->loaded->cls_name, one->loaded->cls_sizeof, one->size_when_built);
            return true;
        }
    }
    words[0] = '\0';
    return false;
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
