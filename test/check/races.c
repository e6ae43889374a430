/* Small programs on four ranks, each with one synchronisation that can be left out.
 *
 * "races right" runs them all with it, and "races wrong" without. A name after that runs one case. Each wrong
 * case prints "expect PATTERN" for the report that it must get, in which line breaks count as spaces. */
#include <mpi.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 16, TARGET = 2 };

static bool right;
static int rank;
static const char *name;
static MPI_Win win;
static int *memory;
static int data[N];

static void require(bool holds)
{
    if (!holds) {
        fprintf(stderr, "%s: wrong data\n", name);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Each use is a place of its own. */
#define PUT(at) MPI_Put(data, N, MPI_INT, TARGET, at, N, MPI_INT, win)
#define GET(to) MPI_Get(to, N, MPI_INT, TARGET, 0, N, MPI_INT, win)
#define FENCE() MPI_Win_fence(0, win)

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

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

/* Rank 0 puts, and rank 1 gets. Rank 0 tells rank 1 in between, but a wrong one has not flushed by then. */
#define HAND_OVER(case_name, tell, hear)                                                                     \
    static void case_name(void)                                                                              \
    {                                                                                                        \
        int got[N];                                                                                          \
        MPI_Win_lock_all(0, win);                                                                            \
        if (rank == 0) {                                                                                     \
            PUT(0);                                                                                          \
            if (right) {                                                                                     \
                MPI_Win_flush(TARGET, win);                                                                  \
            }                                                                                                \
            (tell);                                                                                          \
        } else {                                                                                             \
            (hear);                                                                                          \
        }                                                                                                    \
        if (rank == 1) {                                                                                     \
            GET(got);                                                                                        \
        }                                                                                                    \
        MPI_Win_unlock_all(win);                                                                             \
    }

static void send_to(int to, int tag)
{
    MPI_Send(NULL, 0, MPI_INT, to, tag, MPI_COMM_WORLD);
}

static void receive(int from, int tag)
{
    MPI_Recv(NULL, 0, MPI_INT, from, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void relay(void)
{
    if (rank == 3) {
        receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
        send_to(1, 0);
    } else if (rank == 1) {
        receive(3, 0);
    }
}

static void persistent_message(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Send_init(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
    } else if (rank == 1) {
        MPI_Recv_init(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    }
    if (rank < 2) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
}

static void matched_probe(void)
{
    MPI_Message message;
    if (rank == 1) {
        MPI_Mprobe(0, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
}

static void synchronous_send(void)
{
    if (rank == 1) {
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

static void matched_receive_of_synchronous_send(void)
{
    MPI_Message message;
    if (rank == 0) {
        MPI_Mprobe(1, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
}

static void nonblocking_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void raise_flag(void)
{
    static const int one = 1;
    MPI_Accumulate(&one, 1, MPI_INT, 1, 2 * N, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_flush(1, win);
}

static void fetch_until_raised(void)
{
    for (int flag = rank != 1; flag == 0;) {
        MPI_Fetch_and_op(NULL, &flag, MPI_INT, 1, 2 * N, MPI_NO_OP, win);
        MPI_Win_flush(1, win);
    }
}

static void load_until_raised(void)
{
    while (rank == 1 && ((volatile int *)memory)[2 * N] == 0) {
        MPI_Win_sync(win);
    }
}

HAND_OVER(by_barrier, barrier(), barrier())
HAND_OVER(by_nonblocking_barrier, nonblocking_barrier(), nonblocking_barrier())
HAND_OVER(by_relayed_message, send_to(3, 7), relay())
HAND_OVER(by_persistent_message, persistent_message(), persistent_message())
HAND_OVER(by_matched_probe, send_to(1, 0), matched_probe())
HAND_OVER(by_synchronous_send, receive(1, 0), synchronous_send())
HAND_OVER(by_synchronous_send_and_mrecv, matched_receive_of_synchronous_send(), synchronous_send())
HAND_OVER(by_fetched_flag, raise_flag(), fetch_until_raised())
HAND_OVER(by_loaded_flag, raise_flag(), load_until_raised())

/* Both messages have one envelope, and only the second orders the put. */
static void by_the_second_message(void)
{
    int got[N];
    MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    MPI_Win_lock_all(0, win);
    if (rank == 0) {
        send_to(1, 0);
        PUT(0);
        MPI_Win_flush(TARGET, win);
        send_to(1, 0);
    } else if (rank == 1) {
        for (int i = 0; i < (right ? 2 : 1); ++i) {
            MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[i]);
        }
        MPI_Wait(&requests[right ? 1 : 0], MPI_STATUS_IGNORE);
        GET(got);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    }
    if (rank == 1 && !right) {
        receive(0, 0);
    }
    MPI_Win_unlock_all(win);
}

static void spin_lock(void)
{
    const int taken = 1;
    const int undo = -1;
    const int unlocked = 0;
    MPI_Win_lock_all(0, win);
    for (int old = 1; old != 0;) {
        MPI_Compare_and_swap(&taken, &unlocked, &old, MPI_INT, 0, 2 * N, win);
        MPI_Win_flush(0, win);
    }
    PUT(0);
    if (right) {
        MPI_Win_flush(TARGET, win);
    }
    MPI_Accumulate(&undo, 1, MPI_INT, 0, 2 * N, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_flush(0, win);
    barrier();
    MPI_Win_unlock_all(win);
}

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
    while (rank == TARGET && ((volatile int *)memory)[N - 1] != data[N - 1]) {
        MPI_Iprobe(0, 99, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
    }
    if (rank == TARGET) {
        memory[N - 1] = 99;
    }
    MPI_Win_unlock_all(win);
}

/* The data must be there when another rank's fence returns, and is no store of the next epoch. */
static void get_into_window(void)
{
    int got[N];
    memory[N] = 100 + rank;
    FENCE();
    MPI_Get(memory, N, MPI_INT, (rank + 1) % 4, N, N, MPI_INT, win);
    FENCE();
    GET(got);
    FENCE();
    require(got[0] == 101 + TARGET);
}

#define AT "at [^ ]*races.c:[0-9]+"
#define CONFLICT(bytes) "conflict at rank 2, on " bytes " of window \"%s\" "
#define UNFLUSHED                                                                                            \
    CONFLICT("bytes 0-63") ".*Rank [0-3] needs MPI_Win_flush .* before it synchronises with rank"
#define SECOND(words) "in window \"%s\", " AT " rank 0: " words

static const struct {
    const char *name;
    void (*run)(void);
    const char *report; /* null if it has no wrong form */
} cases[] = {
#define CASE(function, report)                                                                               \
    {                                                                                                        \
#function, function, report                                                                          \
    }
    CASE(two_puts_in_one_fence,
         CONFLICT("bytes 60-63") ".*rank 1: MPI_Put of bytes 60-123 in [^,]*, " AT ".*Nothing orders"),
    CASE(local_flush_only,
         CONFLICT("bytes 0-63") ".*MPI_Put.*MPI_Get.*Rank 0 needs MPI_Win_flush .* between them"),
    CASE(interleaved_bytes, CONFLICT("byte 1 and 15 more")),
    CASE(two_operations, CONFLICT("bytes 0-3") ".*MPI_MAX.*same operation"),
    CASE(two_datatypes, CONFLICT("bytes 0-63") ".*same predefined datatype"),
    CASE(one_exposure_for_two, CONFLICT("bytes 0-63")),
    CASE(shared_locks, CONFLICT("bytes 0-3")),
    CASE(by_barrier, UNFLUSHED),
    CASE(by_nonblocking_barrier, UNFLUSHED),
    CASE(by_relayed_message, UNFLUSHED),
    CASE(by_persistent_message, UNFLUSHED),
    CASE(by_matched_probe, UNFLUSHED),
    CASE(by_synchronous_send, UNFLUSHED),
    CASE(by_synchronous_send_and_mrecv, UNFLUSHED),
    CASE(by_fetched_flag, UNFLUSHED),
    CASE(by_loaded_flag, UNFLUSHED),
    CASE(by_the_second_message, CONFLICT("bytes 0-63") ".*Nothing orders"),
    CASE(spin_lock, UNFLUSHED),
    CASE(changed_source, "origin buffer is changed .*" SECOND("a store to that buffer's byte 20, before")),
    CASE(changed_before_wait, "MPI_Rput .*" SECOND("a store to that buffer's byte 0, before")),
    CASE(written_result, "result buffer is used .*" SECOND("a store to that buffer's byte 28, before")),
    CASE(forwarded_result, SECOND("MPI_Put uses the same buffer, " AT)),
    CASE(read_result, SECOND("a load or store of that buffer's byte 0, " AT)),
    CASE(store_under_get, CONFLICT("byte 12") ".*rank 2: a store to its own memory"),
    CASE(store_over_put, CONFLICT("byte 60") ".*rank 2: a store to its own memory"),
    CASE(get_into_window, NULL),
};

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    right = argc > 1 && strcmp(argv[1], "right") == 0;
    for (int i = 0; i < N; ++i) {
        data[i] = i + 1;
    }
    for (size_t i = 0; i < sizeof cases / sizeof *cases; ++i) {
        name = cases[i].name;
        if (argc > 2 && strcmp(argv[2], name) != 0) {
            continue;
        }
        MPI_Win_allocate(sizeof(int[4 * N]), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win);
        MPI_Win_set_name(win, name);
        memset(memory, 0, sizeof(int[4 * N]));
        barrier();
        cases[i].run();
        MPI_Win_free(&win);
        if (rank == 0 && !right && cases[i].report != NULL) {
            const char *window = strstr(cases[i].report, "%s");
            printf("expect %.*s%s%s\n", (int)(window - cases[i].report), cases[i].report, name, window + 2);
        }
    }
    MPI_Finalize();
    return 0;
}
