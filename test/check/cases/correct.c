/* Correct programs that a checker could take for racy ones. */
#include "cases.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* The data must be there when another rank's fence returns, and is no store of the next epoch. */
static void get_into_window(void)
{
    int got[N];
    memory[N] = 100 + rank;
    FENCE();
    MPI_Get((int *)memory, N, MPI_INT, (rank + 1) % 4, N, N, MPI_INT, win);
    FENCE();
    GET(got);
    FENCE();
    require(got[0] == 101 + TARGET);
}

static void put_and_flush(void)
{
    PUT(0);
    MPI_Win_flush(TARGET, win);
}

static void get_and_flush(void)
{
    int got[N];
    GET(got);
    MPI_Win_flush_local(TARGET, win);
    require(got[N - 1] == data[N - 1]);
}

/* A poller's last MPI_Win_sync can come before the write that its next load sees. A pause makes that likely.
 */
static void let_poller_sync(void)
{
    usleep(30000);
}

static void flag_in_a_long_write(void)
{
    MPI_Win_lock_all(0, win);
    if (rank == 0) {
        let_poller_sync();
        put_and_flush();
        MPI_Accumulate(data, N, MPI_INT, 1, FLAG, N, MPI_INT, MPI_REPLACE, win);
    } else if (rank == 1) {
        MPI_Win_sync(win);
        load_until_set(&memory[FLAG]);
        get_and_flush();
    }
    MPI_Win_unlock_all(win);
}

static void flag_that_is_reset(void)
{
    MPI_Win_lock_all(0, win);
    if (rank == 0) {
        let_poller_sync();
        MPI_Put(data, 1, MPI_INT, TARGET, FLAG, 1, MPI_INT, win);
    } else if (rank == TARGET) {
        MPI_Win_sync(win);
        load_until_set(&memory[FLAG]);
        memory[FLAG] = -1;
    }
    MPI_Win_unlock_all(win);
}

static void flag_polled_under_a_lock(void)
{
    if (rank == 0) {
        let_poller_sync();
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, win);
        MPI_Accumulate(data, 1, MPI_INT, TARGET, FLAG, 1, MPI_INT, MPI_REPLACE, win);
        MPI_Win_unlock(TARGET, win);
    } else if (rank == TARGET) {
        for (int flag = 0; flag == 0;) {
            MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, win);
            flag = memory[FLAG];
            MPI_Win_unlock(TARGET, win);
        }
        memory[FLAG] = -1;
    }
}

/* As when the flag is there before a loop's first MPI_Win_sync. */
static void flag_that_is_reset_without_sync(void)
{
    MPI_Win_lock_all(0, win);
    if (rank == 0) {
        MPI_Accumulate(data, 1, MPI_INT, TARGET, FLAG, 1, MPI_INT, MPI_REPLACE, win);
    } else if (rank == TARGET) {
        load_until_set(&memory[FLAG]);
        memory[FLAG] = -1;
    }
    MPI_Win_unlock_all(win);
}

/* Ranks 0 and 1 share a window, as do 2 and 3. Each pair is on one host on every route. */
static int *begin_with_shared_flags(MPI_Win *shared)
{
    MPI_Comm pair;
    int *flag = NULL;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, 0, &pair);
    MPI_Win_allocate_shared(sizeof *flag, sizeof *flag, MPI_INFO_NULL, pair, &flag, shared);
    MPI_Comm_free(&pair);
    *flag = 0;
    MPI_Win_lock_all(0, win);
    MPI_Win_lock_all(0, *shared);
    barrier();
    return flag;
}

/* Rank 0 has set the flag, or will. It makes no call that synchronises until rank 1 has got the data. */
static void end_with_shared_flags(MPI_Win *shared, const int *flag)
{
    if (rank == 0) {
        MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Win_sync(*shared);
        receive(1, 0);
    } else if (rank == 1) {
        MPI_Win_sync(*shared);
        load_until_set(flag);
        get_and_flush();
        send_to(0, 0);
    }
    MPI_Win_unlock_all(*shared);
    MPI_Win_unlock_all(win);
    MPI_Win_free(shared);
}

static void flag_relayed_by_a_sharer(void)
{
    MPI_Win shared;
    int *flag = begin_with_shared_flags(&shared);
    if (rank == 3) {
        let_poller_sync();
        put_and_flush();
        MPI_Accumulate(data, N, MPI_INT, 0, FLAG, N, MPI_INT, MPI_REPLACE, win);
        MPI_Win_flush(0, win);
    } else if (rank == 0) {
        MPI_Win_sync(win);
        load_until_set(&memory[FLAG]);
        flag[1] = 1;
    }
    end_with_shared_flags(&shared, flag);
}

static void flag_in_a_shared_window(void)
{
    MPI_Win shared;
    int *flag = begin_with_shared_flags(&shared);
    if (rank == 0) {
        let_poller_sync();
        put_and_flush();
        flag[1] = 1;
    }
    end_with_shared_flags(&shared, flag);
}

static void stored_data_and_flag(void)
{
    MPI_Win_lock_all(0, win);
    if (rank == TARGET) {
        MPI_Win_sync(win);
        memory[N - 1] = data[N - 1];
        __atomic_store_n(&memory[FLAG], 1, __ATOMIC_RELEASE);
        MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        receive(1, 0);
    } else if (rank == 1) {
        fetch_until_set(TARGET);
        get_and_flush();
        send_to(TARGET, 0);
    }
    MPI_Win_unlock_all(win);
}

/* A mutex as ARMCI-MPI's: each rank has a byte at rank 0, and the holder wakes the next with a message. */
static int mark_and_find_other(char wants)
{
    char others[4] = {0};
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Put(&wants, 1, MPI_CHAR, 0, FLAG + rank, 1, MPI_CHAR, win);
    for (int step = 1; step < 4; ++step) {
        MPI_Get(&others[step], 1, MPI_CHAR, 0, FLAG + (rank + step) % 4, 1, MPI_CHAR, win);
    }
    MPI_Win_unlock(0, win);
    for (int step = 1; step < 4; ++step) {
        if (others[step]) {
            return (rank + step) % 4;
        }
    }
    return MPI_PROC_NULL;
}

static void queueing_mutex(void)
{
    for (int round = 0; round < 10; ++round) {
        receive(mark_and_find_other(1) != MPI_PROC_NULL ? MPI_ANY_SOURCE : MPI_PROC_NULL, 0);
        MPI_Win_lock(MPI_LOCK_SHARED, TARGET, MPI_MODE_NOCHECK, win);
        PUT(0);
        MPI_Win_unlock(TARGET, win);
        send_to(mark_and_find_other(0), 0);
    }
}

/* Each round's memory may have the address of the last one's. */
static void memory_attached_again(void)
{
    MPI_Win dynamic;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &dynamic);
    for (int origin = 0; origin < 2; ++origin) {
        MPI_Aint address = 0;
        if (rank == TARGET) {
            int *block = calloc(N, sizeof *block);
            MPI_Win_attach(dynamic, block, sizeof data);
            MPI_Get_address(block, &address);
            MPI_Send(&address, 1, MPI_AINT, origin, 0, MPI_COMM_WORLD);
            receive(origin, 0);
            require(block[N - 1]++ == data[N - 1]);
            MPI_Win_detach(dynamic, block);
            free(block);
        } else if (rank == origin) {
            MPI_Recv(&address, 1, MPI_AINT, TARGET, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            MPI_Win_lock(MPI_LOCK_SHARED, TARGET, 0, dynamic);
            MPI_Put(data, N, MPI_INT, TARGET, address, N, MPI_INT, dynamic);
            MPI_Win_unlock(TARGET, dynamic);
            send_to(TARGET, 0);
        }
    }
    MPI_Win_free(&dynamic);
}

/* Rank 0's part of a barrier goes on inside the call that completes its long put. The target hears from it,
 * and synchronises with others, while the data still arrives. None of that data is the target's own store. */
static void barrier_during_long_put(bool uses_fence)
{
    enum { COUNT = 1 << 20 };
    MPI_Win large;
    MPI_Request request;
    int *values = calloc(COUNT, sizeof *values);
    int *base = calloc(COUNT, sizeof *base);
    for (int i = 1023; i < COUNT; i += 1024) {
        values[i] = 1;
    }
    MPI_Win_create(base, rank == TARGET ? COUNT * sizeof *base : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &large);
    (uses_fence ? MPI_Win_fence : MPI_Win_lock_all)(0, large);
    if (rank == 3) {
        receive(0, 0); /* so that rank 0 cannot get further in the barrier at once */
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    if (rank == 0) {
        send_to(3, 0);
        MPI_Put(values, COUNT, MPI_INT, TARGET, 0, COUNT, MPI_INT, large);
    } else {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int round = 0; round < 4 && rank >= TARGET; ++round) {
        MPI_Sendrecv(NULL, 0, MPI_INT, 5 - rank, 0, NULL, 0, MPI_INT, 5 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    if (uses_fence) {
        MPI_Win_fence(0, large);
    } else {
        MPI_Win_flush_all(large);
    }
    if (rank == 0) {
        MPI_Get(base, COUNT, MPI_INT, TARGET, 0, COUNT, MPI_INT, large);
    }
    uses_fence ? MPI_Win_fence(0, large) : MPI_Win_unlock_all(large);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_free(&large);
    require(rank % 2 != 0 || base[COUNT - 1] == 1);
    free(base);
    free(values);
}

static void barrier_during_flush(void)
{
    barrier_during_long_put(false);
}

static void barrier_during_fence(void)
{
    barrier_during_long_put(true);
}

/* A token goes round the ranks, and each rank's turn has three threads, of which one joins the next. */
static void *take_token(void *unused)
{
    receive(rank != 0 ? rank - 1 : MPI_PROC_NULL, 0);
    return unused;
}

static void *put_only(void *unused)
{
    PUT(0);
    return unused;
}

static void *flush_and_pass_token(void *unused)
{
    MPI_Win_flush(TARGET, win);
    send_to(rank != 3 ? rank + 1 : MPI_PROC_NULL, 0);
    return unused;
}

static void token_among_threads(void)
{
    void *(*const steps[])(void *) = {take_token, put_only, flush_and_pass_token};
    int level = 0;
    MPI_Query_thread(&level);
    MPI_Win_lock_all(0, win);
    for (size_t step = 0; step < sizeof steps / sizeof *steps; ++step) {
        pthread_t thread;
        if (level == MPI_THREAD_MULTIPLE) {
            require(pthread_create(&thread, NULL, steps[step], NULL) == 0 && pthread_join(thread, NULL) == 0);
        } else {
            steps[step](NULL);
        }
    }
    MPI_Win_unlock_all(win);
}

void run_correct_programs(void)
{
    run(CASE(get_into_window, NULL));
    run(CASE(flag_in_a_long_write, NULL));
    run(CASE(flag_that_is_reset, NULL));
    run(CASE(flag_polled_under_a_lock, NULL));
    run(CASE(flag_that_is_reset_without_sync, NULL));
    run(CASE(flag_in_a_shared_window, NULL));
    run(CASE(flag_relayed_by_a_sharer, NULL));
    run(CASE(stored_data_and_flag, NULL));
    run(CASE(queueing_mutex, NULL));
    run(CASE(memory_attached_again, NULL));
    run(CASE(token_among_threads, NULL));
    run(CASE(barrier_during_flush, NULL));
    run(CASE(barrier_during_fence, NULL));
}

/* If the checker missed the cancel, it would pair the receive with the send that came before the put. */
static void cancelled_send(void)
{
    static char message[100000];
    int got[N];
    MPI_Win_lock_all(0, win);
    if (rank == 0) {
        MPI_Request request;
        MPI_Status status;
        int is_cancelled = 0;
        MPI_Isend(message, sizeof message, MPI_CHAR, 3, 0, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &is_cancelled);
        require(is_cancelled != 0);
    }
    barrier();
    if (rank == 0) {
        PUT(0);
        MPI_Win_flush(TARGET, win);
        send_to(3, 0);
    } else if (rank == 3) {
        receive(0, 0);
        GET(got);
    }
    MPI_Win_unlock_all(win);
}

void run_cancelled_send(void)
{
    run(CASE(cancelled_send, NULL));
}
