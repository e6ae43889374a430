/* SPDX-License-Identifier: BSD-3-Clause */
/* bench allocate|create|dynamic GROUP..., where a group is sweep, applications or threads.
 * Prints "ROW NANOSECONDS" for each row: the time of one step in the median batch, from the first
 * rank's start to the last one's end. All ranks must be on one machine, whose clock they read.
 * A row that leaves the wrong sum in the window prints "ROW wrong". */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { BATCHES = 5 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void open_window(bench_t *bench, const char *flavour)
{
    const MPI_Aint bytes = WORDS * sizeof(long);
    MPI_Aint base = 0;
    if (strcmp(flavour, "allocate") == 0) {
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &bench->memory, &bench->win);
    } else if (strcmp(flavour, "create") == 0) {
        bench->memory = aligned_alloc(4096, bytes);
        MPI_Win_create(bench->memory, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &bench->win);
    } else {
        bench->memory = aligned_alloc(4096, bytes);
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &bench->win);
        MPI_Win_attach(bench->win, bench->memory, bytes);
        MPI_Get_address(bench->memory, &base);
    }
    bench->bases = calloc(bench->ranks, sizeof base);
    MPI_Allgather(&base, 1, MPI_AINT, bench->bases, 1, MPI_AINT, MPI_COMM_WORLD);
}

static bench_t prepare(const char *flavour)
{
    bench_t bench = {.ones = aligned_alloc(4096, WORDS * sizeof(long)),
                     .fetched = aligned_alloc(4096, WORDS * sizeof(long))};
    for (int i = 0; i < WORDS; ++i) {
        bench.ones[i] = 1;
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &bench.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &bench.ranks);
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    const int sides[] = {(bench.rank + 1) % bench.ranks, (bench.rank + bench.ranks - 1) % bench.ranks};
    MPI_Group_incl(world, bench.ranks > 2 ? 2 : 1, sides, &bench.neighbours);
    open_window(&bench, flavour);
    return bench;
}

/* Empties this rank's memory, and returns its sum. */
static long drain(const bench_t *bench)
{
    long sum = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, bench->rank, 0, bench->win);
    for (int i = 0; i < WORDS; ++i) {
        sum += bench->memory[i];
        bench->memory[i] = 0;
    }
    MPI_Win_unlock(bench->rank, bench->win);
    MPI_Barrier(MPI_COMM_WORLD);
    return sum;
}

static double time_batch(const bench_t *bench, const kernel_t *kernel, long steps, long *added)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = now();
    if (kernel->setting != ONE_ORIGIN || bench->rank == 0) {
        *added += kernel->run(bench, steps);
    }
    if (kernel->setting == LOCK_ALL) {
        MPI_Win_flush_all(bench->win);
    }
    /* Ranks that share a core may run one after the other, so no rank's own time would do. */
    double ends[] = {-start, now()};
    MPI_Allreduce(MPI_IN_PLACE, ends, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return ends[0] + ends[1];
}

static int ascending(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

static double seconds_per_step(const bench_t *bench, const kernel_t *kernel, long *added)
{
    /* Where cores are shared, a batch must be much longer than a time slice. */
    const double batch_seconds = bench->ranks > 2 || kernel == thread_kernels ? 0.04 : 0.01;
    long steps = 1;
    time_batch(bench, kernel, 2, added); /* the first contact connects the ranks */
    while (time_batch(bench, kernel, steps, added) < batch_seconds) {
        steps *= 2;
    }
    double seconds[BATCHES];
    for (int i = 0; i < BATCHES; ++i) {
        seconds[i] = time_batch(bench, kernel, steps, added);
    }
    qsort(seconds, BATCHES, sizeof *seconds, ascending);
    return seconds[BATCHES / 2] / (double)steps;
}

static void measure(const bench_t *bench, const kernel_t *kernel, const char *row)
{
    const bool locks_all = kernel->setting == ONE_ORIGIN || kernel->setting == LOCK_ALL;
    long added = 0;
    drain(bench);
    if (locks_all) {
        MPI_Win_lock_all(0, bench->win);
    } else if (kernel->setting == FENCE) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, bench->win);
    }
    const double seconds = seconds_per_step(bench, kernel, &added);
    if (locks_all) {
        MPI_Win_unlock_all(bench->win);
    } else if (kernel->setting == FENCE) {
        MPI_Win_fence(MPI_MODE_NOSUCCEED, bench->win);
    }
    long missing = added - drain(bench);
    MPI_Allreduce(MPI_IN_PLACE, &missing, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (bench->rank == 0) {
        printf(kernel->keeps_sum && missing != 0 ? "%s wrong\n" : "%s %.1f\n", row, 1e9 * seconds);
    }
}

static void sweep(bench_t *bench, const kernel_t *kernel)
{
    for (bench->words = 1; bench->words <= WORDS; bench->words *= 8) {
        char row[64];
        snprintf(row, sizeof row, "%s_%zu", kernel->name, bench->words * sizeof(long));
        measure(bench, kernel, row);
    }
}

int main(int argc, char **argv)
{
    int level = strcmp(argv[argc - 1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    setvbuf(stdout, NULL, _IOLBF, 0);
    bench_t bench = prepare(argv[1]);
    for (int group = 2; group < argc; ++group) {
        if (strcmp(argv[group], "sweep") == 0) {
            for (const kernel_t *kernel = sweep_kernels; kernel->name != NULL; ++kernel) {
                sweep(&bench, kernel);
            }
            continue;
        }
        const kernel_t *kernel = strcmp(argv[group], "threads") == 0 ? thread_kernels : application_kernels;
        for (; kernel->name != NULL; ++kernel) {
            measure(&bench, kernel, kernel->name);
        }
    }
    MPI_Win_free(&bench.win);
    MPI_Finalize();
    return 0;
}
