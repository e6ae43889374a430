/* "races right" runs all cases with their synchronisation, and "races wrong" without. A name after that runs
 * one case. Each wrong case prints "expect PATTERN" for the report that it must get, in which line breaks
 * count as spaces. */
#include "cases.h"

#include <stdio.h>
#include <string.h>

bool right;
int rank;
MPI_Win win;
volatile int *memory;
int data[N];

static const char *wanted;
static const char *name;

void require(bool holds)
{
    if (!holds) {
        fprintf(stderr, "%s: wrong data\n", name);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

void send_to(int to, int tag)
{
    MPI_Send(NULL, 0, MPI_INT, to, tag, MPI_COMM_WORLD);
}

void receive(int from, int tag)
{
    MPI_Recv(NULL, 0, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

void load_until_set(const volatile int *flag)
{
    while (*flag == 0) {
        MPI_Iprobe(0, 99, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    }
}

void fetch_until_set(int owner)
{
    for (int flag = 0; flag == 0;) {
        MPI_Fetch_and_op(NULL, &flag, MPI_INT, owner, FLAG, MPI_NO_OP, win);
        MPI_Win_flush(owner, win);
    }
}

void run(case_t one)
{
    name = one.name;
    if (wanted != NULL && strcmp(wanted, name) != 0) {
        return;
    }
    int *base = NULL;
    MPI_Win_allocate(sizeof(int[4 * N]), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    MPI_Win_set_name(win, name);
    memory = memset(base, 0, sizeof(int[4 * N]));
    barrier();
    one.run();
    MPI_Win_free(&win);
    if (rank == 0 && !right) {
        const char *window = strstr(one.report, "%s");
        printf("expect %.*s%s%s\n", (int)(window - one.report), one.report, name, window + 2);
    }
}

int main(int argc, char **argv)
{
    const bool has_threads = argc > 2 && strstr(argv[2], "threads") != NULL;
    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    right = argc > 1 && strcmp(argv[1], "right") == 0;
    wanted = argc > 2 ? argv[2] : NULL;
    for (int i = 0; i < N; ++i) {
        data[i] = i + 1;
    }
    run_conflicts();
    run_buffers();
    run_hand_overs();
    if (right) {
        run_correct_programs();
    }
    if (right && wanted != NULL) { /* only by name, since ob1 cannot cancel a send */
        run_cancelled_send();
    }
    MPI_Finalize();
    return 0;
}
