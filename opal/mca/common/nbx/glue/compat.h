/* SPDX-License-Identifier: BSD-3-Clause */
/* What differs between Open MPI 4.1, 5.0 and 6.0. No other file tests the version: contrib/lint checks that.
 * Only OPAL's headers are included here, since in Open MPI's tree common/nbx is built before mpi.h is. */
#pragma once

#include "opal_config.h"

#include <stddef.h>

/* Since 5.0 */

/* Sessions, with an instance count and 128-bit context ids. */
#define NBX_HAVE_SESSIONS (OPAL_MAJOR_VERSION >= 5)
/* Components call PMIx directly, where 4.1 has the table opal_pmix. */
#define NBX_HAVE_PMIX_API (OPAL_MAJOR_VERSION >= 5)
/* The accelerator framework, where 4.1 has CUDA support built into its datatype engine. */
#define NBX_HAVE_ACCELERATORS (OPAL_MAJOR_VERSION >= 5)
/* Info values are opal_cstring_t objects. */
#define NBX_HAVE_CSTRINGS (OPAL_MAJOR_VERSION >= 5)
/* Datatypes for 16-bit floating point. */
#define NBX_HAVE_SHORT_FLOAT (OPAL_MAJOR_VERSION >= 5)
/* The error handler MPI_ERRORS_ABORT. */
#define NBX_HAVE_ERRORS_ABORT (OPAL_MAJOR_VERSION >= 5)
/* The caller frees the result of opal_get_proc_hostname. */
#define NBX_OWNS_HOST_NAMES (OPAL_MAJOR_VERSION >= 5)
/* In 4.1, OpenSHMEM leaves a memory hook behind in a library that it unloads. */
#define NBX_SHMEM_LEAVES_HOOK (OPAL_MAJOR_VERSION < 5)

#if OPAL_MAJOR_VERSION >= 5
#define NBX_PML_INTERFACE MCA_PML_BASE_VERSION_2_1_0
#define NBX_MPOOL_INTERFACE MCA_MPOOL_BASE_VERSION_3_1_0
/* User-level fault mitigation, whose calls exist even in a job that has not enabled it. */
#define NBX_HAVE_ULFM OPAL_ENABLE_FT_MPI
#else
#define NBX_PML_INTERFACE MCA_PML_BASE_VERSION_2_0_0
#define NBX_MPOOL_INTERFACE MCA_MPOOL_BASE_VERSION_3_0_0
#define NBX_HAVE_ULFM 0
#endif

/* Since 6.0 */

/* MPI_Init waits for an asynchronous modex to end before it calls the pml's add_procs. */
#define NBX_MODEX_PRECEDES_ADD_PROCS (OPAL_MAJOR_VERSION >= 6)
/* The datatype MPI_LOGICAL16. */
#define NBX_HAVE_LOGICAL16 (OPAL_MAJOR_VERSION >= 6)

#if OPAL_MAJOR_VERSION >= 6

#define NBX_OSC_INTERFACE OMPI_OSC_BASE_VERSION_4_0_0
#define NBX_COMPONENT_INIT(project, framework) MCA_BASE_COMPONENT_INIT(project, framework, nbx)

/* MPI's large-count calls, such as MPI_Put_c, reach the components. */
typedef size_t nbx_count_t;
typedef ptrdiff_t nbx_disp_unit_t;

#define NBX_GET_COMBINER(type, combiner)                                                                     \
    ompi_datatype_get_args(type, 0, &(size_t){0}, NULL, &(size_t){0}, NULL, &(size_t){0}, NULL,              \
                           &(size_t){0}, NULL, combiner)

/* A communicator or a session can have a buffer of its own for buffered sends. */
#define NBX_BSEND_ALLOCATE(comm, size) mca_pml_base_bsend_request_alloc_buf(comm, size)
#define NBX_BSEND_FREE(comm, address) mca_pml_base_bsend_request_free(comm, address)

/* A component may not call MPI, since the program may be linked to libmpi_abi, whose handles differ. */
#define NBX_COMM_RANK(comm, rank) (*(rank) = ompi_comm_rank(comm))
#define NBX_COMM_GET_ERRHANDLER(comm, handler) (*(handler) = (comm)->error_handler)
#define NBX_ERRHANDLER_FREE(handler) ((void)(handler))

#else

#define NBX_OSC_INTERFACE OMPI_OSC_BASE_VERSION_3_0_0
#define NBX_COMPONENT_INIT(project, framework)

typedef int nbx_count_t;
typedef int nbx_disp_unit_t;

#define NBX_GET_COMBINER(type, combiner)                                                                     \
    ompi_datatype_get_args(type, 0, &(int){0}, NULL, &(int){0}, NULL, &(int){0}, NULL, combiner)

#define NBX_BSEND_ALLOCATE(comm, size) mca_pml_base_bsend_request_alloc_buf(size)
#define NBX_BSEND_FREE(comm, address) mca_pml_base_bsend_request_free(address)

/* These work even in an Open MPI whose structures differ from those that nbx was built with. */
#define NBX_COMM_RANK(comm, rank) PMPI_Comm_rank(comm, rank)
#define NBX_COMM_GET_ERRHANDLER(comm, handler) PMPI_Comm_get_errhandler(comm, handler)
#define NBX_ERRHANDLER_FREE(handler) PMPI_Errhandler_free(handler)

#endif
