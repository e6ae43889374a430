/* SPDX-License-Identifier: BSD-3-Clause */
/* The MCA parameters. docs/parameters.md lists the same. */
#include "ompi/mca/osc/nbx/glue/module.h"
#include "ompi/mca/osc/nbx/glue/tools.h"

#include "opal/mca/base/mca_base_var.h"

nbx_parameters_t nbx_parameters;

static const nbx_parameter_t table[] = {
    {"priority", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_parameters.priority,
     "Priority of osc/nbx when it can serve; -1 takes it from what UCX offers"},
    {"replace_ucx", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_parameters.replace_ucx,
     "Keep osc/ucx from being asked for windows, unless it is named in the parameter osc"},
    {"summary", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_parameters.summary,
     "Print one line at finalize: which components served the job, over which transports, and any fall-back"},
    {"verbose", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_parameters.verbose,
     "Above 0, print the priority, what it rests on, and each window's protocols, as osc_base_verbose 10 "
     "does; from 60, a debug build traces each protocol step"},
    {"report", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_parameters.report,
     "Print each rank's counters at finalize"},
    {"check", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_tool_parameters.check,
     "Report races among one-sided accesses, their origin buffers and the target's stores"},
    {"check_abort", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_tool_parameters.check_abort,
     "Check for races, and end the job with a failure status at the first"},
    {"profile", NBX_PARAMETER_TEXT, OPAL_INFO_LVL_3, &nbx_tool_parameters.profile,
     "Write a profile of the job's one-sided calls to this file, and beside it as .json and .html"},
    {"stall_seconds", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_parameters.stall_seconds,
     "A wait that lasts longer prints once what it waits for; 0 means never"},
    {"strict", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_parameters.strict,
     "For a call that breaks MPI's rules but does no harm: 1 refuses it, 0 carries it out, and -1 refuses it "
     "only if the window's error handler would not end the job"},
    {"tls", NBX_PARAMETER_TEXT, OPAL_INFO_LVL_4, &nbx_parameters.tls,
     "Serve only if UCX has one of these transports; a leading ^ negates the list, and any allows all"},
    {"devices", NBX_PARAMETER_TEXT, OPAL_INFO_LVL_4, &nbx_parameters.devices,
     "Step back behind osc/rdma unless the driver of one of UCX's devices matches one of these patterns, "
     "such as mlx*; any allows all"},
    {"shortcuts", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_4, &nbx_parameters.shared.shortcuts,
     "Use loads and stores on mapped memory, shared-memory queues on one host, and batches for small puts "
     "and "
     "gets where UCX emulates RMA; if false, every contiguous put and get goes through UCX"},
    {"helper", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_4, &nbx_parameters.shared.progress_thread,
     "Run a sleeping thread that serves origins while this process computes outside MPI"},
    {"remote_atomics", NBX_PARAMETER_TEXT, OPAL_INFO_LVL_4, &nbx_parameters.remote_atomics,
     "How locks and accumulates reach a rank on another host: network uses UCX's atomics, message uses the "
     "target's CPU, and auto chooses, using network only where the card does the atomics"},
    {"defer_unlock", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_4, &nbx_parameters.defer_unlock,
     "Let MPI_Win_unlock return before an epoch that only wrote has reached another host; no message can "
     "tell, but files and signals can. It needs pml/nbx"},
    {"workers", NBX_PARAMETER_INT, OPAL_INFO_LVL_5, &nbx_parameters.shared.workers,
     "UCX workers over which windows are spread, at most 64; 0 means one, or with "
     "MPI_THREAD_MULTIPLE one for each core of the process, up to four"},
    {"no_locks", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_5, &nbx_parameters.no_locks,
     "Default of the info key no_locks"},
    {"acc_single_intrinsic", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_5, &nbx_parameters.acc_single_intrinsic,
     "Default of the info key acc_single_intrinsic"},
    {"lock_order_ranks", NBX_PARAMETER_INT, OPAL_INFO_LVL_6, &nbx_parameters.lock_order_ranks,
     "MPI_Win_lock_all takes all its locks before the thread's next lock if the window has at most this many "
     "ranks on other hosts; otherwise each on first use"},
    {"max_am_shm", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_6, &nbx_parameters.max_am_shm,
     "Largest put or get that goes in messages to a rank on this host when no direct copy is possible"},
    {"max_am_tcp", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_6, &nbx_parameters.max_am_tcp,
     "Largest put or get that goes in messages where UCX emulates RMA, as over TCP"},
    {"max_am_rdma", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_6, &nbx_parameters.max_am_rdma,
     "Largest put or get that goes in messages where the network card does RMA"},
    {"min_cma", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_6, &nbx_parameters.min_cma,
     "Smallest put or get that copies straight to or from the private memory of a rank on this host"},
    {"min_split_copy", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_6, &nbx_parameters.min_split_copy,
     "Smallest put or get on one host of which the target is asked to copy a part"},
    {"min_rma_block", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_6, &nbx_parameters.min_rma_block,
     "Smallest block of a derived datatype that gets a UCX put or get of its own"},
    {"progress_iterations", NBX_PARAMETER_INT, OPAL_INFO_LVL_6, &nbx_parameters.progress_iterations,
     "How often a wait polls nbx's own worker for each time that it runs Open MPI's other components"},
    {"opal_mem_hooks", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_6, &nbx_parameters.shared.opal_mem_hooks,
     "Tell UCX of released memory through Open MPI's hooks instead of its own"},
    {"shm_only_ranks", NBX_PARAMETER_INT, OPAL_INFO_LVL_9, &nbx_parameters.shm_only_ranks,
     "From this many ranks, a window whose ranks are all on one host starts UCX only on its rank 0"},
    {"host_table_ranks", NBX_PARAMETER_INT, OPAL_INFO_LVL_9, &nbx_parameters.host_table_ranks,
     "From this many ranks, a window's tables are kept once a host instead of in each process"},
};

void nbx_parameters_register(const mca_base_component_t *component)
{
    nbx_tool_parameters = (nbx_tool_parameters_t){0};
    nbx_parameters = (nbx_parameters_t){
        .priority = -1,
        .stall_seconds = 300,
        .strict = -1,
        .lock_order_ranks = 64,
        .host_table_ranks = 1024,
        .shm_only_ranks = 16,
        .max_am_shm = 64 << 10,
        .max_am_tcp = 64 << 10,
        .min_cma = (2 << 10) + 1,
        .min_split_copy = 256 << 10,
        .min_rma_block = 8 << 10,
        .progress_iterations = 32,
        .tls = "any",
        .devices = "any",
        .remote_atomics = "auto",
        .replace_ucx = true,
        .shared = {.shortcuts = true, .progress_thread = true, .opal_mem_hooks = true},
    };
    nbx_register_table(&(nbx_parameter_table_t){
        component, "osc", table, sizeof table / sizeof *table,
        "enable_nonblocking_accumulate enable_wpool_thread_multiple outstanding_ops_flush_threshold "
        "backing_directory"});
}
