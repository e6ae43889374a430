/* SPDX-License-Identifier: BSD-3-Clause */
/* probe STEP...: the program of the start-up tests. It takes the steps in order, checks the data that they
 * move and what is left after MPI_Finalize, and prints "done". The steps are in the table at the end. */
#define _GNU_SOURCE
#include <mpi.h>

#include <glob.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* More than nbx batches, so that it goes through UCX's puts and gets. */
enum { WORDS = 1 << 15, BYTES = WORDS * sizeof(long) };

static MPI_Comm comm = MPI_COMM_WORLD;
static int world_rank;
static long memory[WORDS];

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "probe: rank %d: wrong: %s\n", world_rank, what);
        _exit(99);
    }
}

static bool was_made(int error)
{
    if (error != MPI_SUCCESS && world_rank == 0) {
        puts("refused");
    }
    return error == MPI_SUCCESS;
}

/* Writes to the right neighbour's memory and reads it back, and adds to every rank's. */
static void use_and_free(MPI_Win window)
{
    static long sent[WORDS], fetched[WORDS];
    int rank = 0, size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    for (int index = 1; index < WORDS; ++index) {
        sent[index] = (long)rank * WORDS + index;
    }
    const long one = 1;
    MPI_Win_fence(0, window);
    MPI_Put(sent, WORDS, MPI_LONG, (rank + 1) % size, 0, WORDS, MPI_LONG, window);
    MPI_Win_fence(0, window);
    for (int target = 0; target < size; ++target) {
        MPI_Accumulate(&one, 1, MPI_LONG, target, 0, 1, MPI_LONG, MPI_SUM, window);
    }
    MPI_Win_fence(0, window);
    MPI_Get(fetched, WORDS, MPI_LONG, (rank + 1) % size, 0, WORDS, MPI_LONG, window);
    MPI_Win_fence(0, window);
    require(fetched[0] == size && memcmp(sent + 1, fetched + 1, BYTES - sizeof(long)) == 0, "the data");
    MPI_Win_free(&window);
}

static void create(void)
{
    MPI_Win window = MPI_WIN_NULL;
    if (was_made(MPI_Win_create(memory, BYTES, sizeof(long), MPI_INFO_NULL, comm, &window))) {
        use_and_free(window);
    }
}

static void allocate_with(int (*call)(MPI_Aint, int, MPI_Info, MPI_Comm, void *, MPI_Win *), MPI_Aint bytes)
{
    MPI_Win window = MPI_WIN_NULL;
    void *base = NULL;
    if (was_made(call(bytes, sizeof(long), MPI_INFO_NULL, comm, &base, &window))) {
        use_and_free(window);
    }
}

static void allocate(void)
{
    allocate_with(MPI_Win_allocate, BYTES + 1);
}

static void shared(void)
{
    allocate_with(MPI_Win_allocate_shared, BYTES);
}

/* Prints how many host tables the rank has written, and how many of another rank it reads. */
static void show_tables(void)
{
    MPI_Win window = MPI_WIN_NULL;
    void *base = NULL;
    MPI_Win_allocate(BYTES, sizeof(long), MPI_INFO_NULL, comm, &base, &window);
    int kept = 0, mapped = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; fgets(line, sizeof line, maps) != NULL;) {
        if (strstr(line, "memfd:nbx-table") != NULL) {
            ++*(strstr(line, " rw-s ") != NULL ? &kept : &mapped);
        }
    }
    fclose(maps);
    printf("probe: keeps %d tables and maps %d\n", kept, mapped);
    use_and_free(window);
}

/* The last rank asks for 32 TiB, which can be mapped but not touched. */
static void huge(void)
{
    int size = 0;
    MPI_Comm_size(comm, &size);
    const clock_t start = clock();
    allocate_with(MPI_Win_allocate, world_rank == size - 1 ? (MPI_Aint)1 << 45 : BYTES);
    require(clock() - start < CLOCKS_PER_SEC, "the refusal took over a second of processor time");
}

/* A short message and a long one to the right neighbour. */
static void ring(void)
{
    static long sent[WORDS], received[WORDS];
    int size = 0;
    MPI_Comm_size(comm, &size);
    const int left = (world_rank + size - 1) % size;
    for (int words = 1; words <= WORDS; words *= WORDS) {
        sent[words - 1] = world_rank + words;
        MPI_Sendrecv(sent, words, MPI_LONG, (world_rank + 1) % size, 0, received, words, MPI_LONG, left, 0,
                     comm, MPI_STATUS_IGNORE);
        require(received[words - 1] == left + words, "the message");
    }
}

/* Makes communicators until one is refused. There must be room again when they have been freed. */
static void hoard(void)
{
    MPI_Comm copies[100];
    int count = 0;
    while (was_made(MPI_Comm_dup(comm, &copies[count]))) {
        require(++count < 100, "no communicator was refused");
    }
    while (count != 0) {
        MPI_Comm_free(&copies[--count]);
    }
    require(MPI_Comm_dup(comm, copies) == MPI_SUCCESS, "a communicator after the refusal");
    MPI_Comm_free(copies);
}

static void forget_request(void)
{
    static MPI_Request request;
    if (world_rank == 0) {
        MPI_Recv_init(memory, 1, MPI_LONG, 0, 0, comm, &request);
    }
}

static MPI_Win small_window(void)
{
    MPI_Win window = MPI_WIN_NULL;
    void *base = NULL;
    MPI_Win_allocate(sizeof(long), 1, MPI_INFO_NULL, comm, &base, &window);
    return window;
}

static void many(void)
{
    for (int count = 0; count < 50; ++count) {
        MPI_Win window = small_window();
        MPI_Win_free(&window);
    }
}

/* Leaves windows unfreed, with each kind of epoch open and a put unfinished. */
static void abandon(void)
{
    MPI_Win locked = MPI_WIN_NULL;
    MPI_Win_create(memory, BYTES, 1, MPI_INFO_NULL, comm, &locked);
    MPI_Win fenced = small_window();
    MPI_Win posted = small_window();
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Comm_group(comm, &everyone);
    MPI_Win_post(everyone, 0, posted);
    MPI_Group_free(&everyone);
    MPI_Win_fence(0, fenced);
    MPI_Win_lock_all(0, locked);
    MPI_Put(&world_rank, 1, MPI_INT, 0, world_rank * (MPI_Aint)sizeof(int), 1, MPI_INT, locked);
}

enum { MANY_WORDS = 1 << 23 };

static int check_last_word(MPI_Comm self, int keyval, void *words, void *state)
{
    (void)self;
    (void)keyval;
    (void)state;
    require(((long *)words)[MANY_WORDS - 1] == 1, "the get has ended before the barrier of MPI_Finalize");
    return MPI_SUCCESS;
}

/* Leaves a window unfreed with a get under way. If this makes the job's first window, the attribute is older
 * than that of nbx, and so is deleted later. */
static void abandon_get(void)
{
    static long exposed[MANY_WORDS], fetched[MANY_WORDS];
    MPI_Win window = MPI_WIN_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    int keyval = MPI_KEYVAL_INVALID;
    exposed[MANY_WORDS - 1] = 1;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, check_last_word, &keyval, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, keyval, fetched);
    MPI_Comm_free_keyval(&keyval);
    MPI_Win_create(exposed, sizeof exposed, 1, MPI_INFO_NULL, comm, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    MPI_Rget(fetched, MANY_WORDS, MPI_LONG, world_rank == 0 ? 1 : 0, 0, MANY_WORDS, MPI_LONG, window,
             &request);
}

static void flush_without_epoch(void)
{
    MPI_Win window = small_window();
    if (getenv("RETURN_ERRORS") != NULL) {
        MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    }
    was_made(MPI_Win_flush_all(window));
    MPI_Win_free(&window);
}

static const int guarded_signals[] = {SIGSEGV, SIGFPE, SIGBUS, SIGILL, SIGHUP};
static char signal_stack[1 << 16];

static void on_signal(int number)
{
    _exit(100 + number);
}

/* Before MPI_Init, as the run-times of Java and Julia do. */
static void set_own_handlers(void)
{
    for (size_t index = 0; index < sizeof guarded_signals / sizeof *guarded_signals; ++index) {
        signal(guarded_signals[index], on_signal);
    }
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
}

static void check_own_handlers(void)
{
    for (size_t index = 0; index < sizeof guarded_signals / sizeof *guarded_signals; ++index) {
        require(signal(guarded_signals[index], on_signal) == on_signal, "a signal's handler was replaced");
    }
    stack_t stack;
    require(sigaltstack(NULL, &stack) == 0 && stack.ss_sp == signal_stack, "the signal stack was replaced");
}

static void alone(void)
{
    comm = MPI_COMM_SELF;
}

static void on_own_host(void)
{
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
}

static void on_world(void)
{
    comm = MPI_COMM_WORLD;
}

static void return_errors(void)
{
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
}

/* Then ranks can neither attach to each other nor open each other's files, as in a container for each rank.
 */
static void seal(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct none[2] = {{0}};
    require(syscall(SYS_capset, &header, none) == 0 && prctl(PR_SET_DUMPABLE, 0) == 0, "sealing");
    MPI_Barrier(comm);
}

/* Open MPI has what it needs by now, so only nbx and UCX feel this limit. */
static void limit_files(void)
{
    MPI_Barrier(comm);
    const char *most = getenv("MOST_FILES");
    if (most != NULL) {
        const rlim_t count = strtoul(most, NULL, 10);
        require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){count, count}) == 0, "setrlimit");
    }
}

static void limit_file_size(void)
{
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}) == 0, "setrlimit");
}

static void show_transports(void)
{
    const char *typed = getenv("UCX_TLS");
    if (world_rank == 0) {
        printf("probe: UCX_TLS is <%s>\n", typed != NULL ? typed : "unset");
    }
}

static bool file_mentions(const char *path, const char *text)
{
    bool found = false;
    char line[512];
    FILE *file = fopen(path, "r");
    while (file != NULL && !found && fgets(line, sizeof line, file) != NULL) {
        found = strstr(line, text) != NULL;
    }
    if (file != NULL) {
        fclose(file);
    }
    return found;
}

static bool link_mentions(const char *path, const char *text)
{
    char target[512] = "";
    return readlink(path, target, sizeof target - 1) > 0 && strstr(target, text) != NULL;
}

static bool any(const char *pattern, bool (*mentions)(const char *, const char *), const char *text)
{
    glob_t paths = {0};
    bool found = false;
    glob(pattern, 0, NULL, &paths);
    for (size_t index = 0; index < paths.gl_pathc; ++index) {
        found = found || mentions(paths.gl_pathv[index], text);
    }
    globfree(&paths);
    return found;
}

static void check_leftovers(bool had_nbx)
{
    /* A thread stays in /proc for a moment after it has been joined. */
    for (int naps = 0; any("/proc/self/task/*/comm", file_mentions, "nbx"); ++naps) {
        require(naps < 10000, "a thread of nbx is left");
        usleep(1000);
    }
    require(!any("/proc/self/fd/*", link_mentions, "memfd:nbx"), "a descriptor of nbx is left");
    require(!file_mentions("/proc/self/maps", "memfd:nbx"), "a mapping of nbx is left");
    /* UCX and Open MPI's memory hooks may still hold pointers into this code. */
    require(!had_nbx || (file_mentions("/proc/self/maps", "mca_osc_nbx") &&
                         file_mentions("/proc/self/maps", "libmca_common_nbx")),
            "nbx's code was unloaded");
}

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"create", create},
    {"allocate", allocate},
    {"shared", shared},
    {"huge", huge},
    {"many", many},
    {"abandon", abandon},
    {"abandon-get", abandon_get},
    {"flush-without-epoch", flush_without_epoch},
    {"check-handlers", check_own_handlers},
    {"ring", ring},
    {"hoard", hoard},
    {"forget-request", forget_request},
    {"alone", alone},
    {"own-host", on_own_host},
    {"world", on_world},
    {"return-errors", return_errors},
    {"seal", seal},
    {"limit-files", limit_files},
    {"limit-file-size", limit_file_size},
    {"show-tables", show_tables},
    {"show-transports", show_transports},
};

int main(int argc, char **argv)
{
    if (getenv("OWN_HANDLERS") != NULL) {
        set_own_handlers();
    }
    if (getenv("LATE") != NULL) {
        sleep(1);
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    const bool had_nbx = file_mentions("/proc/self/maps", "mca_osc_nbx");
    for (char **name = argv + 1; *name != NULL; ++name) {
        size_t index = 0;
        while (strcmp(steps[index].name, *name) != 0) {
            require(++index < sizeof steps / sizeof *steps, *name);
        }
        steps[index].take();
    }
    MPI_Finalize();
    check_leftovers(had_nbx);
    if (world_rank == 0) {
        puts("done");
    }
    return 0;
}
