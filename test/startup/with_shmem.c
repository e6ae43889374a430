/* SPDX-License-Identifier: BSD-3-Clause */
/* with_shmem mpi|shmem: uses a window beside OpenSHMEM. The argument says which of the two starts UCX first.
 * shmem_finalize also finalizes MPI, so with "mpi" it meets a window that was not freed. */
#include <mpi.h>
#include <shmem.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static long symmetric;

static bool add_up(void)
{
    MPI_Win window = MPI_WIN_NULL;
    long sum = 0;
    const long one = 1;
    MPI_Win_create(&sum, sizeof sum, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Accumulate(&one, 1, MPI_LONG, 0, 0, 1, MPI_LONG, MPI_SUM, window);
    shmem_long_atomic_add(&symmetric, 1, 0);
    MPI_Win_fence(0, window);
    shmem_barrier_all();
    MPI_Win_free(&window);
    return sum == symmetric && sum == shmem_n_pes();
}

int main(int argc, char **argv)
{
    const bool mpi_is_first = argc == 2 && strcmp(argv[1], "mpi") == 0;
    MPI_Win early = MPI_WIN_NULL;
    if (mpi_is_first) {
        MPI_Init(NULL, NULL);
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &early);
    }
    shmem_init();
    const bool is_first = shmem_my_pe() == 0;
    const bool is_right = add_up();
    shmem_finalize();
    if (is_first) {
        puts(is_right ? "done" : "probe: wrong sum");
    }
    return 0;
}
