/* SPDX-License-Identifier: BSD-3-Clause */
/* What the glue and the C++ core of pml/nbx hand to each other. */
#ifndef NBX_PML_TYPES_H
#define NBX_PML_TYPES_H

#include "opal/mca/common/nbx/glue/glue.h"
#include "opal/mca/common/nbx/glue/parameters.h"

#ifdef __cplusplus
extern "C" {
#endif

struct ompi_communicator_t;
struct opal_convertor_t;

/* Raise this with any change to what ranks send or share. */
enum { NBX_PML_WIRE_VERSION = 4 };

/* The same on all ranks of a communicator. One that Sessions made needs both halves. */
typedef struct {
    uint64_t base;
    uint64_t sub;
} nbx_context_id_t;

/* The program's memory: one block, blocks at one stride, or anything that a convertor walks. */
typedef struct {
    char *base;
    size_t size;
    size_t block; /* 0 for one block */
    ptrdiff_t stride;
    struct opal_convertor_t *convertor;
} nbx_buffer_t;

typedef struct {
    int source;
    int tag;
    size_t bytes;
    bool is_truncated;
    bool is_cancelled;
} nbx_outcome_t;

/* A send or a receive. It stays where it is until it has finished. */
typedef struct nbx_operation {
    /* From the glue */
    nbx_buffer_t buffer;
    int rank;
    int tag;
    bool is_send;
    bool is_synchronous;
    /* From the core, and zero at the start */
    bool is_posted;
    bool is_finished;
    bool has_request; /* the call has returned, so the glue must be told of the end */
    uint64_t number;  /* a receive's place among the posted ones, or the id of a send's offer */
    nbx_outcome_t outcome;
    struct nbx_operation *previous;
    struct nbx_operation *next;
} nbx_operation_t;

/* The MCA parameters. */
typedef struct {
    int priority; /* negative: serve only when named */
    int verbose;
    int progress_iterations;
    int max_communicators;
    char *tls;
    bool report;
    bool request_leak_check;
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

#ifdef __cplusplus
}
#endif

#endif
