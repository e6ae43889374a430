/* SPDX-License-Identifier: BSD-3-Clause */
/* What is timed. In the application kernels every rank is origin and target at once. */
#include "bench.h"

#include <pthread.h>
#include <stdint.h>

enum { SIDE = 512, PATCH = 16, BINS = 4096, DRAWS = 256 };

static MPI_Aint at(const bench_t *bench, int rank, size_t word)
{
    return bench->bases[rank] + (MPI_Aint)(word * sizeof(long));
}

static uint32_t draw(const bench_t *bench, uint32_t limit)
{
    static _Thread_local uint64_t state;
    state = state * 6364136223846793005U + 2 * (uint64_t)bench->rank + 1;
    return (uint32_t)(state >> 33) % limit;
}

static int another_rank(const bench_t *bench)
{
    return (bench->rank + 1 + (int)draw(bench, bench->ranks - 1)) % bench->ranks;
}

static long put(const bench_t *bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        MPI_Put(bench->ones, bench->words, MPI_LONG, 1, at(bench, 1, 0), bench->words, MPI_LONG, bench->win);
        MPI_Win_flush(1, bench->win);
    }
    return 0;
}

static long get(const bench_t *bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        MPI_Get(bench->fetched, bench->words, MPI_LONG, 1, at(bench, 1, 0), bench->words, MPI_LONG,
                bench->win);
        MPI_Win_flush(1, bench->win);
    }
    return 0;
}

static long accumulate(const bench_t *bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        MPI_Accumulate(bench->ones, bench->words, MPI_LONG, 1, at(bench, 1, 0), bench->words, MPI_LONG,
                       MPI_SUM, bench->win);
        MPI_Win_flush(1, bench->win);
    }
    return steps * bench->words;
}

/* Claims a slot with compare-and-swap, and counts a collision beside it. */
static long hash_table(const bench_t *bench, long steps)
{
    const long empty = 0;
    for (long step = 0; step < steps; ++step) {
        const int owner = another_rank(bench);
        const size_t slot = 2 * (size_t)draw(bench, WORDS / 2);
        long found = 0;
        MPI_Compare_and_swap(bench->ones, &empty, &found, MPI_LONG, owner, at(bench, owner, slot),
                             bench->win);
        MPI_Win_flush(owner, bench->win);
        if (found != empty) {
            MPI_Accumulate(bench->ones, 1, MPI_LONG, owner, at(bench, owner, slot + 1), 1, MPI_LONG, MPI_SUM,
                           bench->win);
        }
    }
    return steps;
}

static long histogram(const bench_t *bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        for (int i = 0; i < DRAWS; ++i) {
            const int owner = (int)draw(bench, bench->ranks);
            MPI_Accumulate(bench->ones, 1, MPI_LONG, owner, at(bench, owner, draw(bench, BINS)), 1, MPI_LONG,
                           MPI_SUM, bench->win);
        }
        MPI_Win_flush_all(bench->win);
    }
    return steps * DRAWS;
}

/* A row to the left and a column to the right. */
static void send_faces(const bench_t *bench, MPI_Datatype column)
{
    const int left = (bench->rank + bench->ranks - 1) % bench->ranks;
    const int right = (bench->rank + 1) % bench->ranks;
    MPI_Put(bench->ones, SIDE, MPI_LONG, left, at(bench, left, 0), SIDE, MPI_LONG, bench->win);
    MPI_Put(bench->ones, SIDE, MPI_LONG, right, at(bench, right, SIDE), 1, column, bench->win);
}

static long halo(const bench_t *bench, long steps, bool fenced)
{
    MPI_Datatype column = MPI_DATATYPE_NULL;
    MPI_Type_vector(SIDE, 1, SIDE + 2, MPI_LONG, &column);
    MPI_Type_commit(&column);
    for (long step = 0; step < steps; ++step) {
        if (fenced) {
            send_faces(bench, column);
            MPI_Win_fence(0, bench->win);
        } else {
            MPI_Win_post(bench->neighbours, 0, bench->win);
            MPI_Win_start(bench->neighbours, 0, bench->win);
            send_faces(bench, column);
            MPI_Win_complete(bench->win);
            MPI_Win_wait(bench->win);
        }
    }
    MPI_Type_free(&column);
    return 0;
}

static long halo_fence(const bench_t *bench, long steps)
{
    return halo(bench, steps, true);
}

static long halo_pscw(const bench_t *bench, long steps)
{
    return halo(bench, steps, false);
}

/* As Global Arrays does: a new datatype for each patch. */
static long patches(const bench_t *bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        const int owner = another_rank(bench);
        const int corner[] = {(int)draw(bench, SIDE - PATCH), (int)draw(bench, SIDE - PATCH)};
        MPI_Datatype patch = MPI_DATATYPE_NULL;
        MPI_Type_create_subarray(2, (int[]){SIDE, SIDE}, (int[]){PATCH, PATCH}, corner, MPI_ORDER_C, MPI_LONG,
                                 &patch);
        MPI_Type_commit(&patch);
        MPI_Accumulate(bench->ones, PATCH * PATCH, MPI_LONG, owner, at(bench, owner, 0), 1, patch, MPI_SUM,
                       bench->win);
        MPI_Type_free(&patch);
        MPI_Win_flush_local(owner, bench->win);
    }
    return steps * PATCH * PATCH;
}

/* As OpenCoarrays does: a lock around each access. */
static long lock_each(const bench_t *bench, long steps)
{
    for (long step = 0; step < steps; ++step) {
        const int owner = another_rank(bench);
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, owner, 0, bench->win);
        MPI_Accumulate(bench->ones, 4, MPI_LONG, owner, at(bench, owner, draw(bench, BINS)), 4, MPI_LONG,
                       MPI_SUM, bench->win);
        MPI_Win_unlock(owner, bench->win);
    }
    return steps * 4;
}

typedef struct {
    const bench_t *bench;
    long steps;
} share_t;

static void *draw_tickets(void *argument)
{
    const share_t *share = argument;
    for (long step = 0; step < share->steps; ++step) {
        long ticket = 0;
        MPI_Fetch_and_op(share->bench->ones, &ticket, MPI_LONG, 1, at(share->bench, 1, 0), MPI_SUM,
                         share->bench->win);
        MPI_Win_flush(1, share->bench->win);
    }
    return NULL;
}

static long two_threads(const bench_t *bench, long steps)
{
    share_t share = {bench, steps};
    pthread_t other;
    pthread_create(&other, NULL, draw_tickets, &share);
    draw_tickets(&share);
    pthread_join(other, NULL);
    return 2 * steps;
}

const kernel_t sweep_kernels[] = {{"put", put, ONE_ORIGIN, false},
                                  {"get", get, ONE_ORIGIN, true},
                                  {"accumulate", accumulate, ONE_ORIGIN, true},
                                  {0}};

const kernel_t application_kernels[] = {{"hash_table", hash_table, LOCK_ALL, true},
                                        {"histogram", histogram, LOCK_ALL, true},
                                        {"patches", patches, LOCK_ALL, true},
                                        {"lock_each", lock_each, OWN_EPOCHS, true},
                                        {"halo_pscw", halo_pscw, OWN_EPOCHS, false},
                                        {"halo_fence", halo_fence, FENCE, false},
                                        {0}};

const kernel_t thread_kernels[] = {{"two_threads", two_threads, ONE_ORIGIN, true}, {0}};
