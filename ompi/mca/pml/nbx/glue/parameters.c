/* SPDX-License-Identifier: BSD-3-Clause */
/* The MCA parameters and the counters. docs/point-to-point.md lists the same. */
#include "ompi/mca/pml/nbx/glue/module.h"

#include "ompi/mca/pml/base/base.h"
#include "opal/mca/base/mca_base_var.h"

nbx_pml_parameters_t nbx_pml_parameters;

static const nbx_parameter_t table[] = {
    {"priority", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_pml_parameters.priority,
     "From 0 up, pml/nbx competes with the other pmls at this priority; -1 means that it serves only when "
     "named"},
    {"verbose", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_pml_parameters.verbose,
     "Above 0, print the priority and what it rests on, as pml_base_verbose 10 does"},
    {"report", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_pml_parameters.report,
     "Print each rank's counters at finalize"},
    {"request_leak_check", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_3, &nbx_pml_parameters.request_leak_check,
     "Print at finalize how many requests were never completed or never freed"},
    {"stall_seconds", NBX_PARAMETER_INT, OPAL_INFO_LVL_3, &nbx_pml_parameters.stall_seconds,
     "After how many seconds a wait prints once what it is waiting for; 0 means never"},
    {"max_buffered", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_3, &nbx_pml_parameters.max_buffered,
     "How much a process keeps of messages that came before their receives; past it, even a short send waits "
     "for its receive"},
    {"tls", NBX_PARAMETER_TEXT, OPAL_INFO_LVL_4, &nbx_pml_parameters.tls,
     "Serve only if UCX has one of these transports; a leading ^ negates the list, and any allows all"},
    {"shortcuts", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_4, &nbx_pml_parameters.shared.shortcuts,
     "Use shared-memory queues and cross-memory copies on one host; if false, here or for osc/nbx, UCX "
     "carries everything for both"},
    {"helper", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_4, &nbx_pml_parameters.shared.progress_thread,
     "Run a sleeping thread that sends what is still queued while this process computes outside MPI; if "
     "false, here or for osc/nbx, neither has it"},
    {"workers", NBX_PARAMETER_INT, OPAL_INFO_LVL_5, &nbx_pml_parameters.shared.workers,
     "UCX workers over which communicators are spread, at most 64; 0 means one, or with MPI_THREAD_MULTIPLE "
     "one for each core of the process, up to four; the larger of this and osc_nbx_workers applies to both"},
    {"max_communicators", NBX_PARAMETER_INT, OPAL_INFO_LVL_5, &nbx_pml_parameters.max_communicators,
     "How many communicators may exist at once, with Open MPI's three; at least 16, and the same on all "
     "ranks"},
    {"max_eager", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_5, &nbx_pml_parameters.thresholds.max_eager,
     "The largest message that is sent without waiting for its receive; a value above 32K counts as 32K"},
    {"max_stream_shm", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_5, &nbx_pml_parameters.thresholds.max_stream_shm,
     "The largest contiguous message that a blocking send streams through a shared-memory queue"},
    {"max_timed_shm", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_5, &nbx_pml_parameters.thresholds.max_timed_shm,
     "The largest message for which a receive times both protocols of one host, and takes the faster"},
    {"max_stream_tcp", NBX_PARAMETER_SIZE, OPAL_INFO_LVL_5, &nbx_pml_parameters.thresholds.max_stream_tcp,
     "The largest contiguous message that goes over TCP in fragments, and not by UCX's rendezvous"},
    {"progress_iterations", NBX_PARAMETER_INT, OPAL_INFO_LVL_6, &nbx_pml_parameters.progress_iterations,
     "How often a blocking call polls nbx's own worker for each time that it runs Open MPI's other "
     "components"},
    {"opal_mem_hooks", NBX_PARAMETER_BOOL, OPAL_INFO_LVL_6, &nbx_pml_parameters.shared.opal_mem_hooks,
     "Tell UCX of released memory through Open MPI's hooks instead of its own; if false, here or for "
     "osc/nbx, neither does"},
};

void nbx_pml_parameters_register(const mca_base_component_t *component)
{
    nbx_pml_parameters = (nbx_pml_parameters_t){
        .priority = -1,
        .progress_iterations = 128,
        .max_communicators = 1 << 20,
        .stall_seconds = 300,
        .max_buffered = 64 << 20,
        .tls = "any",
        .thresholds = {.max_eager = 32 << 10,
                       .max_stream_shm = 48 << 10,
                       .max_stream_tcp = 4 << 20,
                       .max_timed_shm = 4 << 20},
        .shared = {.shortcuts = true, .progress_thread = true, .opal_mem_hooks = true},
    };
    nbx_pml_register_table(&(nbx_parameter_table_t){component, "pml", table, sizeof table / sizeof *table,
                                                    "num_disconnect multi_send_nb devices"});
}

int nbx_pml_verbosity(void)
{
    return nbx_verbosity(&ompi_pml_base_framework, nbx_pml_parameters.verbose);
}

nbx_pml_counters_t nbx_pml_counters[NBX_PML_MAX_WORKERS];

static const char *const names[NBX_PML_COUNTER_COUNT] = {
    "eager_sends",     "offered_sends", "batched_sends",     "unexpected_messages",
    "copied_receives", "ucx_receives",  "streamed_receives", "throttled_sends",
};

static const char *name_of(size_t index)
{
    return index < NBX_PML_COUNTER_COUNT ? names[index] : NULL;
}

static uint64_t value_of(size_t index)
{
    uint64_t sum = 0;
    for (size_t worker = 0; worker < NBX_PML_MAX_WORKERS; ++worker) {
        sum += __atomic_load_n(&nbx_pml_counters[worker].values[index], __ATOMIC_RELAXED);
    }
    return sum;
}

nbx_counter_table_t nbx_pml_counter_table = {
    .help = "This process's total over all its communicators", .name = name_of, .value = value_of};
