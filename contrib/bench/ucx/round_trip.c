/* SPDX-License-Identifier: BSD-3-Clause */
/* UCX's own round trip between two ranks, an active message and its answer, beside the small one-sided
 * operations. The rows take turns, so that the machine's moods touch them alike.
 * Prints "ROW NANOSECONDS RATIO": the median batch's time for one step, and that over UCX's. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

enum { STEPS = 500, BATCHES = 21, LONGEST_ADDRESS = 4096 };

static int rank;
static MPI_Win win;
static ucp_worker_h worker;
static ucp_ep_h endpoint;
static long arrivals;
static const long one = 1;
static long fetched;

static void require(int holds, const char *step)
{
    if (!holds) {
        fprintf(stderr, "round_trip: %s failed\n", step);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static ucs_status_t count_arrival(void *unused, const void *header, size_t header_size, void *data,
                                  size_t size, const ucp_am_recv_param_t *attributes)
{
    (void)unused, (void)header, (void)header_size, (void)data, (void)size, (void)attributes;
    ++arrivals;
    return UCS_OK;
}

static void start_ucx(void)
{
    const ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_AM};
    ucp_context_h context = NULL;
    require(ucp_init(&features, NULL, &context) == UCS_OK, "ucp_init");
    require(ucp_worker_create(context, &(ucp_worker_params_t){0}, &worker) == UCS_OK, "ucp_worker_create");
    const ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB, .cb = count_arrival};
    require(ucp_worker_set_am_recv_handler(worker, &handler) == UCS_OK, "setting the handler");
}

static void connect_ucx(void)
{
    static char theirs[LONGEST_ADDRESS];
    ucp_address_t *ours = NULL;
    size_t size = 0;
    require(ucp_worker_get_address(worker, &ours, &size) == UCS_OK, "ucp_worker_get_address");
    MPI_Sendrecv(ours, (int)size, MPI_BYTE, 1 - rank, 0, theirs, LONGEST_ADDRESS, MPI_BYTE, 1 - rank, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ucp_worker_release_address(worker, ours);
    const ucp_ep_params_t peer = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                  .address = (ucp_address_t *)theirs};
    require(ucp_ep_create(worker, &peer, &endpoint) == UCS_OK, "ucp_ep_create");
}

static void send_word(void)
{
    void *request = ucp_am_send_nbx(endpoint, 0, NULL, 0, &one, sizeof one, &(ucp_request_param_t){0});
    require(!UCS_PTR_IS_ERR(request), "ucp_am_send_nbx");
    if (request != NULL) {
        while (ucp_request_check_status(request) == UCS_INPROGRESS) {
            ucp_worker_progress(worker);
        }
        ucp_request_free(request);
    }
}

static void ucx_round_trip(void)
{
    if (rank == 0) {
        send_word();
    }
    while (arrivals == 0) {
        ucp_worker_progress(worker);
    }
    --arrivals;
    if (rank == 1) {
        send_word();
    }
}

static void put(void)
{
    MPI_Put(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win);
}

static void get(void)
{
    MPI_Get(&fetched, 1, MPI_LONG, 1, 0, 1, MPI_LONG, win);
}

static void accumulate(void)
{
    MPI_Accumulate(&one, 1, MPI_LONG, 1, 0, 1, MPI_LONG, MPI_SUM, win);
}

static void fetch_and_op(void)
{
    MPI_Fetch_and_op(&one, &fetched, MPI_LONG, 1, 0, MPI_SUM, win);
}

static void compare_and_swap(void)
{
    MPI_Compare_and_swap(&one, &one, &fetched, MPI_LONG, 1, 0, win);
}

static void lock_put_unlock(void)
{
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    put();
    MPI_Win_unlock(1, win);
}

static struct row {
    const char *name;
    void (*step)(void);
    enum { BOTH_RANKS, FLUSHED, OWN_EPOCH } setting;
    double seconds[BATCHES];
} rows[] = {{"ucx", ucx_round_trip, BOTH_RANKS, {0}},
            {"put", put, FLUSHED, {0}},
            {"get", get, FLUSHED, {0}},
            {"accumulate", accumulate, FLUSHED, {0}},
            {"fetch_and_op", fetch_and_op, FLUSHED, {0}},
            {"compare_and_swap", compare_and_swap, FLUSHED, {0}},
            {"lock_put_unlock", lock_put_unlock, OWN_EPOCH, {0}}};
enum { ROWS = sizeof rows / sizeof *rows };

static double time_batch(const struct row *row)
{
    if (row->setting == FLUSHED) {
        MPI_Win_lock_all(0, win);
    }
    const double start = MPI_Wtime();
    for (int step = 0; step < STEPS && (rank == 0 || row->setting == BOTH_RANKS); ++step) {
        row->step();
        if (row->setting == FLUSHED) {
            MPI_Win_flush(1, win);
        }
    }
    const double seconds = MPI_Wtime() - start;
    if (row->setting == FLUSHED) {
        MPI_Win_unlock_all(win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return seconds;
}

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv)
{
    static long memory;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(ranks == 2, "finding exactly two ranks");
    MPI_Win_create(&memory, sizeof memory, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    start_ucx();
    connect_ucx();
    for (int batch = 0; batch < BATCHES; ++batch) {
        for (struct row *row = rows; row < rows + ROWS; ++row) {
            row->seconds[batch] = time_batch(row);
        }
    }
    for (struct row *row = rows; rank == 0 && row < rows + ROWS; ++row) {
        qsort(row->seconds, BATCHES, sizeof *row->seconds, ascending);
        const double median = row->seconds[BATCHES / 2];
        printf("%s %.0f %.2f\n", row->name, 1e9 * median / STEPS, median / rows->seconds[BATCHES / 2]);
    }
    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
