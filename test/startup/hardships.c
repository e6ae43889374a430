/* SPDX-License-Identifier: BSD-3-Clause */
/* hardships [HARDSHIP [RANK]]: makes a window, lets that rank suffer the hardship, and then uses every kind
 * of operation under MPI_ERRORS_RETURN. Every rank must come out of that. It prints "refused" if any got an
 * error, and otherwise checks the data. Then it prints "done". The hardships are in the table at the end. */
#define _GNU_SOURCE
#include <mpi.h>

#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WORDS = 1 << 15, MOST_MAPPINGS = 1 << 21 };

static int rank, ranks, target, errors;
static long memory[WORDS], sent[WORDS], fetched[WORDS];

/* What a hardship has taken. */
static void *blocks;
static char *mappings;
static int first_descriptor, last_descriptor = -1;

static void note(int error)
{
    errors += error != MPI_SUCCESS;
}

static void wait_for(int error, MPI_Request *request)
{
    note(error != MPI_SUCCESS ? error : MPI_Wait(request, MPI_STATUS_IGNORE));
}

/* Only the last rank is an origin, and the others do nothing but wait. */
static bool use(MPI_Win window)
{
    const long one = 1;
    long old = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    note(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window));
    note(MPI_Put(sent, WORDS, MPI_LONG, target, 0, WORDS, MPI_LONG, window));
    note(MPI_Win_flush(target, window));
    wait_for(MPI_Rget(fetched, WORDS, MPI_LONG, target, 0, WORDS, MPI_LONG, window, &request), &request);
    /* A request that says it has succeeded must have its data, whatever fails later. */
    if (errors == 0 && memcmp(sent, fetched, sizeof sent) != 0) {
        fputs("probe: wrong: a request succeeded without its data\n", stderr);
    }
    note(MPI_Accumulate(&one, 1, MPI_LONG, target, 0, 1, MPI_LONG, MPI_SUM, window));
    wait_for(MPI_Rget_accumulate(&one, 1, MPI_LONG, &old, 1, MPI_LONG, target, 0, 1, MPI_LONG, MPI_SUM,
                                 window, &request),
             &request);
    note(MPI_Win_unlock(target, window));
    return old == sent[0] + 1;
}

static void use_up_memory(void)
{
    char pages[64] = "";
    FILE *status = fopen("/proc/self/statm", "r");
    if (status == NULL || fgets(pages, sizeof pages, status) == NULL) {
        abort();
    }
    fclose(status);
    const rlim_t in_use = strtoul(pages, NULL, 10) * (rlim_t)getpagesize();
    setrlimit(RLIMIT_AS, &(struct rlimit){in_use, RLIM_INFINITY});
    for (void **block = NULL; (block = malloc(16384)) != NULL; blocks = block) {
        *block = blocks;
    }
}

static void use_up_descriptors(void)
{
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    first_descriptor = dup(STDERR_FILENO);
    for (int next = first_descriptor; next >= 0; next = dup(STDERR_FILENO)) {
        last_descriptor = next;
    }
}

/* Neighbouring pages with different rights are separate mappings. */
static void use_up_mappings(void)
{
    /* The heap cannot grow either afterwards, so it is given some room first. */
    mallopt(M_TRIM_THRESHOLD, 8 << 20);
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    void *volatile room = malloc(4 << 20);
    free(room);
    const size_t page = (size_t)getpagesize();
    mappings =
        mmap(NULL, MOST_MAPPINGS * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (size_t index = 1; mprotect(mappings + index * page, page, PROT_READ) == 0; index += 2) {
    }
    /* The kernel allows mmap one more than mprotect. */
    while (mmap(NULL, page, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
    }
}

static void take_the_link_down(void)
{
    /* NOLINTNEXTLINE(cert-env33-c): a fixed command, which runs only inside contrib/rigs/hosts */
    if (getenv("HOSTS_DIR") == NULL || system("ip link set eth0 down; sleep 40; ip link set eth0 up") != 0) {
        abort();
    }
}

static void recover(void)
{
    for (void *next = NULL; blocks != NULL; blocks = next) {
        next = *(void **)blocks;
        free(blocks);
    }
    setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
    if (last_descriptor >= 0) {
        close(last_descriptor);
        for (int number = last_descriptor - 1; number > last_descriptor - 64 && number > first_descriptor;
             --number) {
            close(number);
        }
    }
    if (mappings != NULL) {
        munmap(mappings, MOST_MAPPINGS * (size_t)getpagesize());
    }
}

static const struct {
    const char *name;
    void (*suffer)(void);
} hardships[] = {
    {"no-memory", use_up_memory},
    {"no-descriptors", use_up_descriptors},
    {"no-mappings", use_up_mappings},
    {"outage", take_the_link_down},
};

static void suffer(const char *name)
{
    for (size_t index = 0; index < sizeof hardships / sizeof *hardships; ++index) {
        if (strcmp(hardships[index].name, name) == 0) {
            hardships[index].suffer();
        }
    }
}

/* With ANOTHER_WINDOW set, a large window is made during the hardship too. */
static void make_another_window(void)
{
    MPI_Win window = MPI_WIN_NULL;
    void *base = NULL;
    note(MPI_Win_allocate(64 << 20, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window));
    if (errors == 0) {
        MPI_Win_free(&window);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    target = ranks > 3 ? 1 : 0; /* nbx connects to the next rank at once, and to no other */
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int index = 0; index < WORDS; ++index) {
        sent[index] = 7 + index;
    }
    MPI_Win window = MPI_WIN_NULL;
    if (MPI_Win_create(memory, sizeof memory, sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD, &window) !=
        MPI_SUCCESS) {
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    /* UCX itself needs memory to finish a connection, so some cases have it do that first. */
    if (getenv("CONNECTED") != NULL) {
        MPI_Win_lock_all(0, window);
        MPI_Get(fetched, WORDS, MPI_LONG, ranks - 1 - rank, 0, WORDS, MPI_LONG, window);
        MPI_Win_unlock_all(window);
    }
    /* Open MPI gets what it needs for the later barriers. */
    for (int round = 0; round < 100; ++round) {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (argc > 2 && strtol(argv[2], NULL, 10) == rank) {
        suffer(argv[1]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    bool is_right = rank != ranks - 1 || use(window);
    MPI_Barrier(MPI_COMM_WORLD);
    if (getenv("ANOTHER_WINDOW") != NULL) {
        make_another_window();
    }
    recover();
    note(MPI_Win_free(&window));
    is_right = is_right && (rank != target || memory[0] == sent[0] + 2);
    MPI_Allreduce(MPI_IN_PLACE, &errors, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (errors == 0 && !is_right) {
        fputs("probe: wrong: the data\n", stderr);
    }
    MPI_Finalize();
    if (rank == 0) {
        puts(errors != 0 ? "refused\ndone" : "done");
    }
    return 0;
}
