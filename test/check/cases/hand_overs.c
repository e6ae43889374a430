/* The ways in which one rank can tell another that its put is complete. */
#include "cases.h"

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

static void buffered_message(void)
{
    static char buffer[MPI_BSEND_OVERHEAD + sizeof data];
    if (rank == 0) {
        MPI_Buffer_attach(buffer, sizeof buffer);
        MPI_Bsend(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
        MPI_Buffer_detach(&(void *){NULL}, &(int){0});
    } else if (rank == 1) {
        receive(0, 0);
    }
}

static void matched_receive(int receiver)
{
    MPI_Message message;
    if (rank == receiver) {
        MPI_Mprobe(1 - receiver, 0, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(NULL, 0, MPI_INT, &message, MPI_STATUS_IGNORE);
    }
}

static void synchronous_send(void)
{
    if (rank == 1) {
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
    }
}

static void nonblocking_barrier(void)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Made in advance, since making it would order the put too. */
static MPI_Comm between_halves;

static void barrier_between_halves(void)
{
    MPI_Barrier(between_halves);
}

static void raise_flag(void)
{
    static const int one = 1;
    MPI_Accumulate(&one, 1, MPI_INT, 1, FLAG, 1, MPI_INT, MPI_REPLACE, win);
    MPI_Win_flush(1, win);
}

static void fetch_flag_of(int owner)
{
    if (rank == 1) {
        fetch_until_set(owner);
    }
}

static void request_flag(void)
{
    for (int flag = rank != 1; flag == 0;) {
        MPI_Request request;
        MPI_Rget_accumulate(NULL, 0, MPI_INT, &flag, 1, MPI_INT, 1, FLAG, 1, MPI_INT, MPI_NO_OP, win,
                            &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void load_flag(void)
{
    while (rank == 1 && memory[FLAG] == 0) {
        MPI_Win_sync(win);
    }
}

/* Rank 1 sees the store before MPI_Win_sync, and answers to say so. */
static void store_flag(void)
{
    memory[FLAG] = 1;
    MPI_Probe(1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Win_sync(win);
    receive(1, 0);
}

static void fetch_stored_flag(int owner)
{
    if (rank == 1) {
        fetch_until_set(owner);
        send_to(owner, 0);
    }
}

static void relay_to_stored_flag(void)
{
    if (rank == 3) {
        receive(0, 0);
        store_flag();
    }
    fetch_stored_flag(3);
}

#if OMPI_MAJOR_VERSION >= 5
/* From each even rank to the next. Open MPI hangs unless all ranks take part in the first such message. */
static void partitioned_message(void)
{
    int parts[2] = {0};
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank % 2 == 0) {
        MPI_Psend_init(parts, 2, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Pready_range(0, 1, request);
    } else {
        MPI_Precv_init(parts, 2, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
}

HAND_OVER(by_partitioned_message, partitioned_message(), partitioned_message())
#endif

HAND_OVER(by_barrier, barrier(), barrier())
HAND_OVER(by_nonblocking_barrier, nonblocking_barrier(), nonblocking_barrier())
HAND_OVER(by_intercommunicator, barrier_between_halves(), barrier_between_halves())
HAND_OVER(by_relayed_message, send_to(3, 7), relay())
HAND_OVER(by_buffered_message, buffered_message(), buffered_message())
HAND_OVER(by_persistent_message, persistent_message(), persistent_message())
HAND_OVER(by_matched_probe, send_to(1, 0), matched_receive(1))
HAND_OVER(by_synchronous_send, receive(1, 0), synchronous_send())
HAND_OVER(by_synchronous_send_and_mrecv, matched_receive(0), synchronous_send())
HAND_OVER(by_fetched_flag, raise_flag(), fetch_flag_of(1))
HAND_OVER(by_requested_flag, raise_flag(), request_flag())
HAND_OVER(by_loaded_flag, raise_flag(), load_flag())
HAND_OVER(by_stored_flag, store_flag(), fetch_stored_flag(0))
HAND_OVER(by_message_and_stored_flag, send_to(3, 0), relay_to_stored_flag())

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

void run_hand_overs(void)
{
    run(CASE(by_barrier, UNFLUSHED));
    run(CASE(by_nonblocking_barrier, UNFLUSHED));
    run(CASE(by_relayed_message, UNFLUSHED));
    run(CASE(by_buffered_message, UNFLUSHED));
    run(CASE(by_persistent_message, UNFLUSHED));
    run(CASE(by_matched_probe, UNFLUSHED));
    run(CASE(by_synchronous_send, UNFLUSHED));
    run(CASE(by_synchronous_send_and_mrecv, UNFLUSHED));
    run(CASE(by_fetched_flag, UNFLUSHED));
    run(CASE(by_requested_flag, UNFLUSHED));
    run(CASE(by_loaded_flag, UNFLUSHED));
    run(CASE(by_stored_flag, UNFLUSHED));
    run(CASE(by_message_and_stored_flag, UNFLUSHED));
    run(CASE(by_the_second_message, CONFLICT("bytes 0-63") ".*Nothing orders"));
#if OMPI_MAJOR_VERSION >= 5
    run(CASE(by_partitioned_message, UNFLUSHED));
#endif

    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &between_halves);
    run(CASE(by_intercommunicator, UNFLUSHED));
    MPI_Comm_free(&between_halves);
    MPI_Comm_free(&half);
}
