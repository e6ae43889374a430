/* Origin buffers that are used before their operation is complete. */
#include "cases.h"

static void changed_source(void)
{
    int source[N] = {0};
    FENCE();
    if (rank == 0) {
        MPI_Put(source, N, MPI_INT, TARGET, 0, N, MPI_INT, win);
    }
    if (right) {
        FENCE();
    }
    ((volatile int *)source)[5] = 1;
    FENCE();
}

static void changed_before_wait(void)
{
    int source[N] = {0};
    MPI_Request request;
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, win);
        MPI_Rput(source, N, MPI_INT, TARGET, 0, N, MPI_INT, win, &request);
        for (int is_done = !right; !is_done;) {
            MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE);
        }
        ((volatile int *)source)[0] = 1;
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Win_unlock(TARGET, win);
    }
}

static void written_result(void)
{
    int got[N];
    FENCE();
    if (rank == 0) {
        GET(got);
    }
    if (right) {
        FENCE();
    }
    ((volatile int *)got)[7] = 1;
    FENCE();
}

static void forwarded_result(void)
{
    int got[N];
    if (rank == 0) {
        MPI_Win_lock_all(0, win);
        GET(got);
        if (right) {
            MPI_Win_flush_local(TARGET, win);
        }
        MPI_Put(got, N, MPI_INT, 1, 0, N, MPI_INT, win);
        MPI_Win_unlock_all(win);
    }
}

/* Even on mapped memory, the early read must not get the data. */
static void read_result(void)
{
    int got[N] = {0};
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, win);
        GET(got);
        if (right) {
            MPI_Win_flush_local(TARGET, win);
        }
        const int early = ((volatile int *)got)[0];
        MPI_Win_unlock(TARGET, win);
        require((early == 0) == right && got[0] == 0 && got[N - 1] == 0);
    }
}

#define SECOND(words) "in window \"%s\", " AT " rank 0: " words

void run_buffers(void)
{
    run(CASE(changed_source,
             "origin buffer is changed .*" SECOND("a store to that buffer's byte 20, before")));
    run(CASE(changed_before_wait, "MPI_Rput .*" SECOND("a store to that buffer's byte 0, before")));
    run(CASE(written_result, "result buffer is used .*" SECOND("a store to that buffer's byte 28, before")));
    run(CASE(forwarded_result, SECOND("MPI_Put uses the same buffer, " AT)));
    run(CASE(read_result, SECOND("a load or store of that buffer's byte 0, " AT)));
}
