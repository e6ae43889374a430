/* SPDX-License-Identifier: BSD-3-Clause */
/* Times point-to-point between two ranks. Prints "ROW NANOSECONDS" for each row: the time of one message in
 * the median batch. A row whose data goes astray prints "ROW wrong". */
#include <mpi.h>
#include <stdio.h>

enum { WORDS = 1 << 17, BURST = 64, BLOCKS = 1024, BATCHES = 7 };

typedef struct {
    const char *name;
    int count; /* of longs, or 0 for one strided type */
    int burst; /* short messages one way, before each round trip */
} row_t;

static int rank;
static long buffer[WORDS];
static MPI_Datatype strided;

static void step(const row_t *row)
{
    MPI_Request requests[BURST];
    for (int i = 0; i < row->burst; ++i) {
        if (rank == 0) {
            MPI_Isend(buffer + 1 + i, 1, MPI_LONG, 1, 1, MPI_COMM_WORLD, &requests[i]);
        } else {
            MPI_Irecv(buffer + 1 + i, 1, MPI_LONG, 0, 1, MPI_COMM_WORLD, &requests[i]);
        }
    }
    if (row->burst != 0) {
        MPI_Waitall(row->burst, requests, MPI_STATUSES_IGNORE);
    }
    const int count = row->count != 0 ? row->count : 1;
    MPI_Datatype type = row->count != 0 ? MPI_LONG : strided;
    if (rank == 0) {
        MPI_Send(buffer, count, type, 1, 0, MPI_COMM_WORLD);
    }
    MPI_Recv(buffer, count, type, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ++buffer[0];
    if (rank == 1) {
        MPI_Send(buffer, count, type, 0, 0, MPI_COMM_WORLD);
    }
}

static double time_batch(const row_t *row, long steps, long *all_steps)
{
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (long i = 0; i < steps; ++i) {
        step(row);
    }
    double seconds = MPI_Wtime() - start;
    MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    *all_steps += steps;
    return seconds;
}

static void measure(const row_t *row)
{
    long steps = 1, all_steps = 0;
    buffer[0] = 0;
    time_batch(row, 2, &all_steps); /* the first contact connects the ranks */
    while (time_batch(row, steps, &all_steps) < 0.02) {
        steps *= 2;
    }
    double sorted[BATCHES];
    for (int count = 0; count < BATCHES; ++count) {
        const double seconds = time_batch(row, steps, &all_steps);
        int place = count;
        for (; place > 0 && sorted[place - 1] > seconds; --place) {
            sorted[place] = sorted[place - 1];
        }
        sorted[place] = seconds;
    }
    const double messages = (double)steps * (row->burst != 0 ? row->burst : 2);
    if (rank == 0) {
        printf(buffer[0] == 2 * all_steps ? "%s %.1f\n" : "%s wrong\n", row->name,
               1e9 * sorted[BATCHES / 2] / messages);
    }
}

int main(int argc, char **argv)
{
    static const row_t rows[] = {{"send_8", 1, 0},          {"send_512", 64, 0},
                                 {"send_4096", 512, 0},     {"send_32768", 4096, 0},
                                 {"send_131072", 16384, 0}, {"send_1048576", WORDS, 0},
                                 {"send_strided", 0, 0},    {"send_burst", 1, BURST}};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Type_vector(BLOCKS, 1, 2, MPI_LONG, &strided);
    MPI_Type_commit(&strided);
    for (size_t index = 0; index < sizeof rows / sizeof *rows; ++index) {
        measure(&rows[index]);
    }
    MPI_Finalize();
    return 0;
}
