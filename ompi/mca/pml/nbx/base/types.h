/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue and the C++ core of pml/nbx hand to each other. */
#pragma once

#include "opal/mca/common/nbx/config/parameter_table.h"
#include "opal/mca/common/nbx/glue/services.h"

struct ompi_communicator_t;
struct opal_convertor_t;

/* Raise this with any change to what ranks send or share. */
enum { NBX_PML_WIRE_VERSION = 8 };

/* Names a communicator on all of its ranks. Only one that a Session has made uses both halves. */
typedef struct {
    uint64_t base;
    uint64_t sub;
} nbx_context_id_t;

/* The program's memory: one block, equal blocks at one stride, or anything that a convertor can walk. */
typedef struct {
    char *base;
    size_t size;
    size_t block; /* 0 for one block */
    ptrdiff_t stride;
    struct opal_convertor_t *convertor;
    bool is_on_device; /* then it is one block, or has a convertor */
} nbx_pml_buffer_t;

typedef struct {
    int source;
    int tag;
    size_t bytes;
    bool is_truncated;
    bool is_cancelled;
} nbx_outcome_t;

/* A send or a receive. The core keeps pointers to it, so it must not move until it has finished. */
typedef struct nbx_operation {
    /* From the glue */
    nbx_pml_buffer_t buffer;
    struct ompi_communicator_t *comm;
    void *attached; /* only in a request: the part of the attached buffer that it frees, or NULL */
    int rank;
    int tag;
    bool is_send;
    bool is_synchronous;
    /* From the core, and zero at the start */
    bool is_posted;
    bool is_finished;
    bool has_request;   /* the call has returned, so the core must call nbx_pml_request_complete */
    bool is_waiting;    /* a send of which nothing has left yet */
    bool lacks_room;    /* a short send that waits for its receive, because the receiver has refused credit */
    bool is_unanswered; /* a send that finishes once it has left, but that MPI_Cancel can still recall */
    uint64_t number;    /* a receive's place in the order of posting, or the number in a send's SendId */
    nbx_outcome_t outcome;
    /* From the core, as it starts the operation */
    bool blocks;
    /* From the core, for a send */
    int own_rank;
    nbx_context_id_t context;
    /* From the core, for its queues */
    struct nbx_operation *previous;
    struct nbx_operation *next;
} nbx_operation_t;

/* The largest message, in bytes, for each protocol. proto/select.hpp applies them. */
typedef struct {
    size_t max_eager;
    size_t max_stream_shm;
    size_t max_stream_tcp;
    size_t max_timed_shm;
} nbx_pml_thresholds_t;

/* The MCA parameters. */
typedef struct {
    int priority; /* negative: serve only when named */
    int verbose;
    int progress_iterations;
    int max_communicators;
    int stall_seconds;
    size_t max_buffered;
    char *tls;
    bool report;
    bool request_leak_check;
    nbx_pml_thresholds_t thresholds;
    nbx_shared_parameters_t shared;
} nbx_pml_parameters_t;

/* In the order of glue/parameters.c's names. */
typedef enum {
    NBX_EAGER_SENDS,
    NBX_OFFERED_SENDS,
    NBX_BATCHED_SENDS,
    NBX_UNEXPECTED_MESSAGES,
    NBX_COPIED_RECEIVES,
    NBX_UCX_RECEIVES,
    NBX_STREAMED_RECEIVES,
    NBX_THROTTLED_SENDS,
    NBX_PML_COUNTER_COUNT
} nbx_pml_counter_t;

enum { NBX_PML_MAX_WORKERS = 64 };

/* One worker's, on cache lines of their own. */
typedef struct {
    unsigned long long values[NBX_PML_COUNTER_COUNT];
} __attribute__((aligned(128))) nbx_pml_counters_t;
