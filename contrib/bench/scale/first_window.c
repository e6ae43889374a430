/* SPDX-License-Identifier: BSD-3-Clause */
/* first_window [contact] [threads]: times the first two calls of MPI_Win_allocate. With "contact" it counts
 * each rank's descriptors instead, as messages and then a window reach every other rank. */
#define _GNU_SOURCE
#include <mpi.h>

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int rank, size;

static bool has_argument(char **argv, const char *word)
{
    while (*argv != NULL && strcmp(*argv, word) != 0) {
        ++argv;
    }
    return *argv != NULL;
}

static double over_ranks(double mine, MPI_Op op)
{
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_DOUBLE, op, MPI_COMM_WORLD);
    return mine;
}

static MPI_Win make_window(void)
{
    MPI_Win window = MPI_WIN_NULL;
    long *base = NULL;
    MPI_Win_allocate((MPI_Aint)sizeof(long) * size, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &base,
                     &window);
    return window;
}

/* Processor time says more than the clock where ranks outnumber cores, or other programs run too. */
static void time_window(const char *which)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    const clock_t start_ticks = clock();
    MPI_Win window = make_window();
    const double own_seconds = MPI_Wtime() - start;
    const double busy = over_ranks((double)(clock() - start_ticks) / CLOCKS_PER_SEC, MPI_SUM);
    const double seconds = over_ranks(own_seconds, MPI_MAX);
    if (rank == 0) {
        printf("%s window: %.2f s on the slowest rank, %.2f s of processor time in all\n", which, seconds,
               busy);
    }
    MPI_Win_free(&window);
}

static void show_descriptors(const char *when)
{
    MPI_Barrier(MPI_COMM_WORLD);
    int count = 0;
    DIR *directory = opendir("/proc/self/fd");
    for (const struct dirent *entry = NULL; (entry = readdir(directory)) != NULL;) {
        count += entry->d_name[0] != '.';
    }
    closedir(directory);
    const double mean = over_ranks(count - 1, MPI_SUM) / size;
    if (rank == 0) {
        printf("%.1f descriptors a rank %s\n", mean, when);
    }
}

/* If a target sleeps, the origins have to wake its progress thread. */
static void put_to_all(MPI_Win window, bool targets_sleep)
{
    const long value = rank;
    for (int target = 0; target < size; ++target) {
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank != target) {
            MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
            MPI_Put(&value, 1, MPI_LONG, target, rank, 1, MPI_LONG, window);
            MPI_Win_unlock(target, window);
        } else if (targets_sleep) {
            usleep(300000);
        }
    }
}

static void count_descriptors(void)
{
    show_descriptors("after MPI_Init");
    for (int step = 1; step < size; ++step) {
        MPI_Sendrecv(NULL, 0, MPI_BYTE, (rank + step) % size, 0, NULL, 0, MPI_BYTE,
                     (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    show_descriptors("after a message to each rank");
    MPI_Win window = make_window();
    show_descriptors("with a window");
    put_to_all(window, false);
    show_descriptors("after a put to each rank");
    put_to_all(window, true);
    show_descriptors("after a put to each rank while it is outside MPI");
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, has_argument(argv, "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (has_argument(argv, "contact")) {
        count_descriptors();
    } else {
        time_window("first");
        time_window("second");
    }
    MPI_Finalize();
    return 0;
}
