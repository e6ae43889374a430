/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue and the C++ core of pml/nbx hand to each other. */
#pragma once

#include "opal/mca/common/nbx/config/parameter_table.h"
#include "opal/mca/common/nbx/glue/services.h"

struct ompi_communicator_t;
struct opal_convertor_t;

/* Raise this with any change to what ranks send or share. */
enum { NBX_PML_WIRE_VERSION = 4 };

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
    int rank;
    int tag;
    bool is_send;
    bool is_synchronous;
    /* From the core, and zero at the start */
    bool is_posted;
    bool is_finished;
    bool has_request; /* the call has returned, so the core must call nbx_pml_request_complete */
    uint64_t number;  /* a receive's place in the order of posting, or the number in a send's SendId */
    nbx_outcome_t outcome;
    struct nbx_operation *previous;
    struct nbx_operation *next;
} nbx_operation_t;

/* The largest message, in bytes, for each protocol. proto/select.hpp applies them. */
typedef struct {
    size_t max_eager;
    size_t max_stream_shm;
    size_t max_stream_tcp;
} nbx_pml_thresholds_t;

/* The MCA parameters. */
typedef struct {
    int priority; /* negative: serve only when named */
    int verbose;
    int progress_iterations;
    int max_communicators;
    char *tls;
    bool report;
    bool request_leak_check;
    nbx_pml_thresholds_t thresholds;
    nbx_shared_parameters_t shared;
} nbx_pml_parameters_t;

/* In the order of glue/counters.c's names. */
typedef enum {
    NBX_EAGER_SENDS,
    NBX_OFFERED_SENDS,
    NBX_BATCHED_SENDS,
    NBX_UNEXPECTED_MESSAGES,
    NBX_COPIED_RECEIVES,
    NBX_UCX_RECEIVES,
    NBX_STREAMED_RECEIVES,
    NBX_PML_COUNTER_COUNT
} nbx_pml_counter_t;
