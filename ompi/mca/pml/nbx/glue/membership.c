/* SPDX-License-Identifier: BSD-3-Clause */
/* Processes and communicators. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/group/group.h"
#include "ompi/proc/proc.h"

#include <limits.h>

static bool job_is_verified;

/* Open MPI calls this after the modex of our own job, and again for each job that it connects to. */
static int add_processes(ompi_proc_t **processes, size_t count)
{
    if (!job_is_verified) {
        nbx_pml_verify_job();
        job_is_verified = true;
    }
    uint32_t verified_job = OPAL_PROC_MY_NAME.jobid;
    for (size_t index = 0; index < count; ++index) {
        const opal_process_name_t name = processes[index]->super.proc_name;
        if (name.jobid != verified_job && name.jobid != OPAL_PROC_MY_NAME.jobid &&
            !nbx_pml_verify_unknown_peer(nbx_process_name(name.jobid, name.vpid))) {
            return OMPI_ERR_UNREACH;
        }
        verified_job = name.jobid;
    }
    return OMPI_SUCCESS;
}

/* Open MPI calls this only as it ends. Other jobs are released with their last communicator. */
static int remove_processes(ompi_proc_t **processes, size_t count)
{
    (void)processes;
    (void)count;
    return OMPI_SUCCESS;
}

static int enable(bool is_enabled)
{
    (void)is_enabled;
    return OMPI_SUCCESS;
}

static int add_communicator(ompi_communicator_t *comm)
{
#if NBX_HAVE_SESSIONS
    const nbx_context_id_t context = {comm->c_contextid.cid_base, comm->c_contextid.cid_sub.u64};
    const uint32_t index = comm->c_index;
#else
    const nbx_context_id_t context = {0, comm->c_contextid};
    const uint32_t index = comm->c_contextid;
#endif
    /* Writes only a change, since other threads read it. */
    if (nbx_may_see_devices != nbx_has_accelerator()) {
        nbx_may_see_devices = nbx_has_accelerator();
    }
    /* Open MPI will refuse the next communicator on all ranks, but will not say why. */
    if (index + 1 == mca_pml.pml_max_contextid) {
        nbx_pml_report_last_communicator(mca_pml.pml_max_contextid);
    }
    comm->c_pml_comm = (void *)nbx_pml_add_communicator(comm, context, ompi_comm_rank(comm),
                                                        ompi_group_size(comm->c_remote_group));
    return OMPI_SUCCESS;
}

static int remove_communicator(ompi_communicator_t *comm)
{
    if (comm->c_pml_comm != NULL) {
        nbx_pml_remove_communicator(nbx_communicator_of(comm));
        comm->c_pml_comm = NULL;
    }
    return OMPI_SUCCESS;
}

#if NBX_HAVE_ULFM
/* In a job without fault tolerance, revoking only marks the communicator in this process, as it does on ob1.
 * Open MPI's bindings then refuse further calls on it. */
static int revoke_communicator(ompi_communicator_t *comm, bool collectives_only)
{
    ompi_communicator_t *const halves[] = {comm, OMPI_COMM_IS_INTER(comm) ? comm->c_local_comm : comm};
    for (size_t index = 0; index < 2; ++index) {
        halves[index]->coll_revoked = true;
        halves[index]->comm_revoked |= !collectives_only;
    }
    return OMPI_SUCCESS;
}
#endif

static int dump(ompi_communicator_t *comm, int verbosity)
{
    (void)comm;
    (void)verbosity;
    nbx_counters_print(&nbx_pml_counter_table);
    return OMPI_SUCCESS;
}

void nbx_add_membership(mca_pml_base_module_t *module)
{
    job_is_verified = false;
    module->pml_add_procs = add_processes;
    module->pml_del_procs = remove_processes;
    module->pml_enable = enable;
    module->pml_add_comm = add_communicator;
    module->pml_del_comm = remove_communicator;
    module->pml_dump = dump;
    module->pml_max_tag = INT_MAX;
    /* An envelope has room for any context. The limit turns a leak into an error before memory runs out. */
    enum { MIN_COMMUNICATORS = 16 };
    const int wanted = nbx_pml_parameters.max_communicators;
    module->pml_max_contextid = wanted > MIN_COMMUNICATORS ? wanted : MIN_COMMUNICATORS;
#if NBX_HAVE_SESSIONS
    module->pml_flags = MCA_PML_BASE_FLAG_SUPPORTS_EXT_CID;
#endif
#if NBX_HAVE_ULFM
    module->pml_revoke_comm = revoke_communicator;
#endif
}

const char *nbx_communicator_name(const ompi_communicator_t *comm)
{
    const char *name = comm->c_name;
    return name != NULL ? name : "";
}

nbx_process_name_t nbx_remote_process(ompi_communicator_t *comm, int rank)
{
    const opal_process_name_t name = ompi_group_get_proc_name(comm->c_remote_group, rank);
    return nbx_process_name(name.jobid, name.vpid);
}
