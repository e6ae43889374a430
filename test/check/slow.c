/* A program on four ranks for the profile, whose figures are known. It changes its directory, as programs do.
 */
#include <mpi.h>

#include <unistd.h>

enum { EPOCHS = 1500, BLOCK = 8192, STEPS = 10 };

static void element_by_element(int rank)
{
    double *memory = NULL;
    MPI_Win win;
    MPI_Win_allocate(4 * sizeof(double), sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
    MPI_Win_set_name(win, "<b>halo</b> \"\\ \xc3\xa9\xff\x1b[0m");
    for (int i = 0; i < EPOCHS && rank != 0; ++i) {
        const double value = i;
        MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
        MPI_Put(&value, 1, MPI_DOUBLE, 0, rank, 1, MPI_DOUBLE, win);
        MPI_Win_unlock(0, win);
    }
    MPI_Win_free(&win);
}

/* The window has no name, its ranks are in reverse, and it is never freed. */
static void block_by_block(int rank)
{
    static char memory[BLOCK];
    static char got[BLOCK];
    MPI_Comm reversed;
    MPI_Win win;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Win_create(memory, BLOCK, 1, MPI_INFO_NULL, reversed, &win);
    MPI_Win_fence(0, win);
    for (int step = 0; step < STEPS; ++step) {
        MPI_Get(got, BLOCK, MPI_BYTE, 3 - (rank + 1) % 4, 0, BLOCK, MPI_BYTE, win);
        MPI_Win_fence(0, win);
    }
}

/* Of each kind of flush, one in a hundred has something to complete. */
static void mostly_idle_flushes(int rank)
{
    static int memory[4];
    MPI_Win win;
    MPI_Win_create(memory, sizeof memory, sizeof *memory, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_lock_all(0, win);
    for (int step = 0; step < STEPS; ++step) {
        MPI_Put(&rank, 1, MPI_INT, (rank + 2) % 4, rank, 1, MPI_INT, win);
        for (int i = 0; i < 100; ++i) {
            MPI_Win_flush_local_all(win);
            MPI_Win_flush_all(win);
        }
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

int main(int argc, char **argv)
{
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int status = chdir("/");
    if (argc > 1) {
        mostly_idle_flushes(rank);
    } else {
        element_by_element(rank);
        block_by_block(rank);
    }
    MPI_Finalize();
    return status;
}
