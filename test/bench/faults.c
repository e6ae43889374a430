/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded into nbx-bench's ranks, this makes a component look faulty. FAULTS lists COMPONENT:FAULT, where
 * the component is the job's value of the parameter osc, and the fault is one of those below. */
#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool has(const char *fault)
{
    char item[64];
    const char *component = getenv("OMPI_MCA_osc");
    const char *faults = getenv("FAULTS");
    snprintf(item, sizeof item, "%s:%s", component != NULL ? component : "", fault);
    return component != NULL && faults != NULL && strstr(faults, item) != NULL;
}

int MPI_Put(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
            MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win)
{
    while (has("hang")) {
        pause();
    }
    if (has("crash")) {
        _exit(3);
    }
    return has("lose-puts") ? MPI_SUCCESS
                            : PMPI_Put(origin_addr, origin_count, origin_datatype, target_rank, target_disp,
                                       target_count, target_datatype, win);
}

int MPI_Accumulate(const void *origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
                   MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op,
                   MPI_Win win)
{
    return has("lose-accumulates") ? MPI_SUCCESS
                                   : PMPI_Accumulate(origin_addr, origin_count, origin_datatype, target_rank,
                                                     target_disp, target_count, target_datatype, op, win);
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    return PMPI_Isend(buf, has("cut-messages") ? count / 2 : count, datatype, dest, tag, comm, request);
}

int MPI_Finalize(void)
{
    if (has("fail-at-end")) {
        _exit(4);
    }
    return PMPI_Finalize();
}
