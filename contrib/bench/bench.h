/* SPDX-License-Identifier: BSD-3-Clause */
/* What the benchmark's kernels share. */
#ifndef NBX_BENCH_H
#define NBX_BENCH_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

enum { WORDS = 1 << 19 };

typedef struct {
    MPI_Win win;
    long *memory;    /* WORDS of them */
    MPI_Aint *bases; /* each rank's, as a displacement */
    long *ones;
    long *fetched;
    MPI_Group neighbours;
    int rank;
    int ranks;
    int words; /* in one transfer of a sweep */
} bench_t;

typedef enum { ONE_ORIGIN, LOCK_ALL, FENCE, OWN_EPOCHS } setting_t;

typedef struct {
    const char *name;
    /* Makes the steps, and returns by how much they have raised the sum of all ranks' memory. */
    long (*run)(const bench_t *bench, long steps);
    setting_t setting;
    bool keeps_sum; /* if not, run's result means nothing */
} kernel_t;

/* Each list ends with an entry that has no name. */
extern const kernel_t sweep_kernels[], application_kernels[], thread_kernels[];

#endif
