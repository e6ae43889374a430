/* Three everyday uses of MPI one-sided communication on one window. Each checks its own result. */
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CELLS = 256, STEPS = 100, TASKS = 1000, BLOCK_WORDS = 1 << 19 };

/* What each rank exposes. */
struct exposed {
    uint64_t cells[CELLS + 2]; /* a strip of a ring, with a halo cell at each end */
    uint64_t next_task;        /* used on rank 0 only */
    uint64_t block[BLOCK_WORDS];
};

struct job {
    int rank, size, left, right;
    struct exposed *memory;
    MPI_Win window;
};

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory == NULL) {
        perror("demo");
        abort();
    }
    return memory;
}

/* A different value for every index, so that a misplaced word is noticed. */
static uint64_t pattern(size_t index)
{
    return (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

/* One step of a stencil over cells[1..count], whose halo cells are up to date. */
static void advance(uint64_t *cells, size_t count)
{
    uint64_t previous = cells[0];
    for (size_t i = 1; i <= count; i++) {
        const uint64_t current = cells[i];
        cells[i] = previous + 3 * current + 5 * cells[i + 1];
        previous = current;
    }
}

/* The whole ring, computed with no communication. The caller frees it. */
static uint64_t *serial_stencil(size_t count)
{
    uint64_t *ring = allocate(count + 2, sizeof *ring);
    for (size_t i = 0; i < count; i++) {
        ring[i + 1] = pattern(i);
    }
    for (int step = 0; step < STEPS; step++) {
        ring[0] = ring[count];
        ring[count + 1] = ring[1];
        advance(ring, count);
    }
    return ring;
}

static bool exchange_halos(const struct job *job)
{
    const MPI_Aint left_halo = offsetof(struct exposed, cells[0]);
    const MPI_Aint right_halo = offsetof(struct exposed, cells[CELLS + 1]);
    const size_t first = (size_t)job->rank * CELLS;
    uint64_t *cells = job->memory->cells;

    for (size_t i = 0; i < CELLS; i++) {
        cells[i + 1] = pattern(first + i);
    }
    for (int step = 0; step < STEPS; step++) {
        MPI_Win_fence(MPI_MODE_NOPRECEDE, job->window);
        MPI_Put(&cells[1], 1, MPI_UINT64_T, job->left, right_halo, 1, MPI_UINT64_T, job->window);
        MPI_Put(&cells[CELLS], 1, MPI_UINT64_T, job->right, left_halo, 1, MPI_UINT64_T, job->window);
        MPI_Win_fence(MPI_MODE_NOSUCCEED, job->window);
        advance(cells, CELLS);
    }

    uint64_t *expected = serial_stencil((size_t)job->size * CELLS);
    const bool right = memcmp(&cells[1], &expected[first + 1], CELLS * sizeof *cells) == 0;
    free(expected);
    return right;
}

static uint64_t draw_task(const struct job *job)
{
    const uint64_t one = 1;
    uint64_t task = 0;
    MPI_Fetch_and_op(&one, &task, MPI_UINT64_T, 0, offsetof(struct exposed, next_task), MPI_SUM, job->window);
    MPI_Win_flush(0, job->window);
    return task;
}

/* The ranks draw task numbers from one counter. Every number must be drawn exactly once. */
static bool share_tasks(const struct job *job)
{
    int draws[TASKS] = {0};
    MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, job->window);
    for (uint64_t task = draw_task(job); task < TASKS; task = draw_task(job)) {
        draws[task]++;
    }
    MPI_Win_unlock(0, job->window);

    MPI_Allreduce(MPI_IN_PLACE, draws, TASKS, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    bool right = true;
    for (int task = 0; task < TASKS; task++) {
        right = right && draws[task] == 1;
    }
    return right;
}

static bool fetch_block(const struct job *job)
{
    uint64_t *copy = allocate(BLOCK_WORDS, sizeof *copy);
    MPI_Win_lock(MPI_LOCK_SHARED, job->right, 0, job->window);
    MPI_Get(copy, BLOCK_WORDS, MPI_UINT64_T, job->right, offsetof(struct exposed, block), BLOCK_WORDS,
            MPI_UINT64_T, job->window);
    MPI_Win_unlock(job->right, job->window);

    bool right = true;
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        right = right && copy[i] == pattern((size_t)job->right * BLOCK_WORDS + i);
    }
    free(copy);
    return right;
}

static struct job start_job(void)
{
    struct job job = {.memory = allocate(1, sizeof *job.memory)};
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.size);
    job.left = (job.rank + job.size - 1) % job.size;
    job.right = (job.rank + 1) % job.size;
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        job.memory->block[i] = pattern((size_t)job.rank * BLOCK_WORDS + i);
    }
    MPI_Win_create(job.memory, sizeof *job.memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &job.window);
    return job;
}

/* Prints, and returns, whether a part was right on every rank. */
static bool report(const struct job *job, const char *part, bool right)
{
    MPI_Allreduce(MPI_IN_PLACE, &right, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
    if (job->rank == 0) {
        printf("%-50s %s\n", part, right ? "right" : "WRONG");
    }
    return right;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    struct job job = start_job();

    const bool halos = report(&job, "halo exchange (MPI_Put, fence)", exchange_halos(&job));
    const bool tasks = report(&job, "shared task counter (MPI_Fetch_and_op, flush)", share_tasks(&job));
    const bool block = report(&job, "4 MiB from a neighbour (MPI_Get, lock)", fetch_block(&job));

    MPI_Win_free(&job.window);
    free(job.memory);
    MPI_Finalize();
    return halos && tasks && block ? EXIT_SUCCESS : EXIT_FAILURE;
}
