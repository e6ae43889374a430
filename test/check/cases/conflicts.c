/* Two accesses to the same bytes of a window. */
#include "cases.h"

static void two_puts_in_one_fence(void)
{
    FENCE();
    if (rank == 0) {
        PUT(0);
    }
    if (right) {
        FENCE();
    }
    if (rank == 1) {
        PUT(N - 1);
    }
    FENCE();
}

static void local_flush_only(void)
{
    int got[N];
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, TARGET, 0, win);
        PUT(0);
        (right ? MPI_Win_flush : MPI_Win_flush_local)(TARGET, win);
        GET(got);
        MPI_Win_unlock(TARGET, win);
    }
}

static void interleaved_bytes(void)
{
    MPI_Datatype odd;
    MPI_Datatype even;
    MPI_Type_vector(N, right ? 1 : 2, 4, MPI_BYTE, &even);
    MPI_Type_create_hindexed_block(1, 1, (MPI_Aint[]){1}, even, &odd);
    MPI_Type_commit(&odd);
    MPI_Type_commit(&even);
    FENCE();
    if (rank < 2) {
        MPI_Put(data, right ? N : 2 * N, MPI_BYTE, TARGET, 0, 1, rank == 0 ? even : odd, win);
    }
    FENCE();
    MPI_Type_free(&odd);
    MPI_Type_free(&even);
}

static void two_operations(void)
{
    FENCE();
    MPI_Accumulate(data, 1, MPI_INT, TARGET, 0, 1, MPI_INT, right || rank != 0 ? MPI_SUM : MPI_MAX, win);
    FENCE();
}

static void two_datatypes(void)
{
    MPI_Datatype type = right || rank != 0 ? MPI_INT : MPI_FLOAT;
    FENCE();
    MPI_Accumulate(data, N, type, TARGET, 0, N, type, MPI_SUM, win);
    FENCE();
}

static void one_exposure_for_two(void)
{
    MPI_Group all;
    MPI_Group group;
    MPI_Win_get_group(win, &all);
    if (rank < 2) {
        MPI_Group_incl(all, 1, (int[]){TARGET}, &group);
        MPI_Win_start(group, 0, win);
        PUT(0);
        MPI_Win_complete(win);
        MPI_Group_free(&group);
    }
    for (int origin = 0; rank == TARGET && origin < (right ? 2 : 1); ++origin) {
        MPI_Group_incl(all, right ? 1 : 2, (int[]){origin, 1}, &group);
        MPI_Win_post(group, 0, win);
        MPI_Win_wait(win);
        MPI_Group_free(&group);
    }
    MPI_Group_free(&all);
}

static void shared_locks(void)
{
    if (rank == 0 || rank == TARGET) {
        MPI_Win_lock(right ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, TARGET, 0, win);
        MPI_Put(data, 1, MPI_INT, TARGET, 0, 1, MPI_INT, win);
        MPI_Win_unlock(TARGET, win);
    }
}

static void spin_lock(void)
{
    const int taken = 1;
    const int undo = -1;
    const int unlocked = 0;
    MPI_Win_lock_all(0, win);
    for (int old = 1; old != 0;) {
        MPI_Compare_and_swap(&taken, &unlocked, &old, MPI_INT, 0, FLAG, win);
        MPI_Win_flush(0, win);
    }
    PUT(0);
    if (right) {
        MPI_Win_flush(TARGET, win);
    }
    MPI_Accumulate(&undo, 1, MPI_INT, 0, FLAG, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_flush(0, win);
    barrier();
    MPI_Win_unlock_all(win);
}

static void store_under_get(void)
{
    int got[N];
    FENCE();
    if (rank == TARGET) {
        memory[3] = 1;
    }
    if (right) {
        FENCE();
    }
    if (rank == 0) {
        GET(got);
    }
    FENCE();
}

/* Open MPI's barrier of three ranks ends with a synchronous send, which must not order what follows. */
static void store_between_barriers(void)
{
    int got[N];
    MPI_Comm three;
    MPI_Comm_split(MPI_COMM_WORLD, rank < 3, 0, &three);
    MPI_Barrier(three);
    if (rank == TARGET) {
        memory[3] = 1;
    }
    if (right) {
        MPI_Barrier(three);
    }
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, win);
        GET(got);
        MPI_Win_unlock(TARGET, win);
    }
    MPI_Barrier(three);
    MPI_Comm_free(&three);
}

static void store_over_put(void)
{
    MPI_Win_lock_all(0, win);
    if (rank == 0) {
        PUT(0);
        MPI_Win_flush(TARGET, win);
    }
    if (right) {
        barrier();
    }
    if (rank == TARGET) {
        load_until_set(&memory[N - 1]);
        memory[N - 1] = 99;
    }
    MPI_Win_unlock_all(win);
}

void run_conflicts(void)
{
    run(CASE(two_puts_in_one_fence,
             CONFLICT("bytes 60-63") ".*rank 1: MPI_Put of bytes 60-123 in [^,]*, " AT ".*Nothing orders"));
    run(CASE(local_flush_only,
             CONFLICT("bytes 0-63") ".*MPI_Put.*MPI_Get.*Rank 0 needs MPI_Win_flush .* between them"));
    run(CASE(interleaved_bytes, CONFLICT("byte 1 and 15 more")));
    run(CASE(two_operations, CONFLICT("bytes 0-3") ".*MPI_MAX.*same operation"));
    run(CASE(two_datatypes, CONFLICT("bytes 0-63") ".*same predefined datatype"));
    run(CASE(one_exposure_for_two, CONFLICT("bytes 0-63")));
    run(CASE(shared_locks, CONFLICT("bytes 0-3")));
    run(CASE(spin_lock, UNFLUSHED));
    run(CASE(store_under_get, CONFLICT("byte 12") ".*rank 2: a store to its own memory"));
    run(CASE(store_between_barriers, CONFLICT("byte 12") ".*rank 2: a store to its own memory"));
    run(CASE(store_over_put, CONFLICT("byte 60") ".*rank 2: a store to its own memory"));
}
