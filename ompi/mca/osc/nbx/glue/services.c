/* SPDX-License-Identifier: BSD-3-Clause */
/* Communicators and the job. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/communicator/communicator.h"
#include "ompi/group/group.h"
#include "ompi/mca/coll/coll.h"
#include "ompi/proc/proc.h"
#include "ompi/runtime/mpiruntime.h"

#include <string.h>

int nbx_comm_rank(ompi_communicator_t *comm)
{
    return ompi_comm_rank(comm);
}

int nbx_comm_size(ompi_communicator_t *comm)
{
    return ompi_comm_size(comm);
}

nbx_process_name_t nbx_comm_process(ompi_communicator_t *comm, int rank)
{
    const opal_process_name_t name = ompi_group_get_proc_name(comm->c_local_group, rank);
    return nbx_process_name(name.jobid, name.vpid);
}

bool nbx_comm_spans_hosts(ompi_communicator_t *comm)
{
    return ompi_group_have_remote_peers(comm->c_local_group);
}

void nbx_comm_host_name(ompi_communicator_t *comm, int rank, char *name, size_t capacity)
{
    nbx_copy_host_name(&ompi_comm_peer_lookup(comm, rank)->super, name, capacity);
}

size_t nbx_world_size(void)
{
    return (size_t)ompi_proc_world_size();
}

/* Open MPI has a record of every process on this host, though not of all others. */
size_t nbx_local_processes(nbx_process_name_t *names, size_t capacity)
{
    size_t known = 0;
    size_t count = 0;
    ompi_proc_t **processes = ompi_proc_get_allocated(&known);
    for (size_t index = 0; processes != NULL && index < known; ++index) {
        const opal_proc_t *process = &processes[index]->super;
        if (processes[index] == ompi_proc_local() || !OPAL_PROC_ON_LOCAL_NODE(process->proc_flags)) {
            continue;
        }
        if (count < capacity) {
            names[count] = nbx_process_name(process->proc_name.jobid, process->proc_name.vpid);
        }
        ++count;
    }
    free(processes);
    return count;
}

const char *nbx_creating_call(int flavor)
{
    switch (flavor) {
    case MPI_WIN_FLAVOR_ALLOCATE: return "MPI_Win_allocate";
    case MPI_WIN_FLAVOR_SHARED: return "MPI_Win_allocate_shared";
    case MPI_WIN_FLAVOR_DYNAMIC: return "MPI_Win_create_dynamic";
    default: return "MPI_Win_create";
    }
}

int nbx_comm_allgather(ompi_communicator_t *comm, const void *mine, void *all, size_t bytes_each)
{
    const int count = (int)bytes_each;
    return ompi_errcode_get_mpi_code(comm->c_coll->coll_allgather(mine, count, MPI_BYTE, all, count, MPI_BYTE,
                                                                  comm, comm->c_coll->coll_allgather_module));
}

int nbx_comm_gather(ompi_communicator_t *comm, const void *mine, void *all, size_t bytes_each)
{
    const int count = (int)bytes_each;
    return ompi_errcode_get_mpi_code(comm->c_coll->coll_gather(mine, count, MPI_BYTE, all, count, MPI_BYTE, 0,
                                                               comm, comm->c_coll->coll_gather_module));
}

int nbx_comm_broadcast(ompi_communicator_t *comm, void *bytes, size_t size)
{
    return ompi_errcode_get_mpi_code(
        comm->c_coll->coll_bcast(bytes, (int)size, MPI_BYTE, 0, comm, comm->c_coll->coll_bcast_module));
}

int nbx_comm_maximum(ompi_communicator_t *comm, int *values, size_t count)
{
    return ompi_errcode_get_mpi_code(comm->c_coll->coll_allreduce(
        MPI_IN_PLACE, values, (int)count, MPI_INT, MPI_MAX, comm, comm->c_coll->coll_allreduce_module));
}

void nbx_end_job(void)
{
    ompi_rte_abort(MPI_ERR_OTHER, NULL);
}
