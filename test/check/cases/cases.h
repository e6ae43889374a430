/* Small programs on four ranks. Each gets a window of its own, full of zeros. */
#pragma once

#include <mpi.h>

#include <stdbool.h>
#include <stddef.h>

enum { N = 16, TARGET = 2, FLAG = 2 * N };

extern bool right; /* whether to keep the synchronisation that a case can leave out */
extern int rank;
extern MPI_Win win;
extern volatile int *memory;
extern int data[N];

/* Each use is a place of its own. */
#define PUT(at) MPI_Put(data, N, MPI_INT, TARGET, at, N, MPI_INT, win)
#define GET(to) MPI_Get(to, N, MPI_INT, TARGET, 0, N, MPI_INT, win)
#define FENCE() MPI_Win_fence(0, win)

void require(bool holds);
void barrier(void);
void send_to(int to, int tag);
void receive(int from, int tag);
/* Polls with loads, and with no call that synchronises. */
void load_until_set(const volatile int *flag);
/* Polls the FLAG of that rank with atomic operations. */
void fetch_until_set(int owner);

typedef struct {
    const char *name;
    void (*run)(void);
    const char *report; /* with %s for the window; null if the case has no wrong form */
} case_t;

#define CASE(function, pattern) ((case_t){.name = #function, .run = (function), .report = (pattern)})
#define AT "at [^ ]*[.]c:[0-9]+"
#define CONFLICT(bytes) "conflict at rank 2, on " bytes " of window \"%s\" "
#define UNFLUSHED                                                                                            \
    CONFLICT("bytes 0-63") ".*Rank [0-3] needs MPI_Win_flush .* before it synchronises with rank"

void run(case_t one);
void run_conflicts(void);
void run_buffers(void);
void run_hand_overs(void);
void run_correct_programs(void);
void run_cancelled_send(void);
