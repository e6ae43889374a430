/* SPDX-License-Identifier: BSD-3-Clause */
/* The values that cross between the C glue and the C++ core. */
#pragma once

#include "opal/mca/common/nbx/config/parameter_table.h"
#include "opal/mca/common/nbx/glue/services.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ompi_communicator_t;
struct ompi_datatype_t;
struct ompi_win_t;
struct opal_info_t;

typedef struct nbx_window nbx_window_t;

/* Raise it with any change to what ranks send to each other or share in memory. */
enum { NBX_OSC_WIRE_VERSION = 8 };

typedef enum {
    NBX_OP_NONE, /* a user's operation, which one-sided calls do not take */
    NBX_OP_MAX,
    NBX_OP_MIN,
    NBX_OP_SUM,
    NBX_OP_PROD,
    NBX_OP_LAND,
    NBX_OP_BAND,
    NBX_OP_LOR,
    NBX_OP_BOR,
    NBX_OP_LXOR,
    NBX_OP_BXOR,
    NBX_OP_MAXLOC,
    NBX_OP_MINLOC,
    NBX_OP_REPLACE,
    NBX_OP_NO_OP,
    NBX_OP_COUNT
} nbx_op_t;

/* How the bytes of a predefined datatype compute. */
typedef enum {
    NBX_ELEMENT_OPAQUE, /* bytes that can only be replaced and read */
    NBX_ELEMENT_INT8,
    NBX_ELEMENT_INT16,
    NBX_ELEMENT_INT32,
    NBX_ELEMENT_INT64,
    NBX_ELEMENT_INT128,
    NBX_ELEMENT_UINT8,
    NBX_ELEMENT_UINT16,
    NBX_ELEMENT_UINT32,
    NBX_ELEMENT_UINT64,
    NBX_ELEMENT_HALF,
    NBX_ELEMENT_FLOAT,
    NBX_ELEMENT_DOUBLE,
    NBX_ELEMENT_LONG_DOUBLE,
    NBX_ELEMENT_QUAD,
    NBX_ELEMENT_HALF_COMPLEX,
    NBX_ELEMENT_FLOAT_COMPLEX,
    NBX_ELEMENT_DOUBLE_COMPLEX,
    NBX_ELEMENT_LONG_DOUBLE_COMPLEX,
    NBX_ELEMENT_QUAD_COMPLEX,
    NBX_ELEMENT_INT16_INT,
    NBX_ELEMENT_INT32_INT,
    NBX_ELEMENT_INT64_INT,
    NBX_ELEMENT_FLOAT_INT,
    NBX_ELEMENT_DOUBLE_INT,
    NBX_ELEMENT_LONG_DOUBLE_INT,
    NBX_ELEMENT_TWO_INT64,
    NBX_ELEMENT_TWO_FLOAT,
    NBX_ELEMENT_TWO_DOUBLE,
    NBX_ELEMENT_COUNT
} nbx_element_t;

typedef struct {
    uint8_t op;      /* an nbx_op_t */
    uint8_t element; /* an nbx_element_t */
} nbx_reduction_t;

/* One entry of a datatype's layout: `count` blocks of `length` bytes, `stride` apart from `offset` on, or,
 * where `body` is not 0, a loop that repeats the next `body` nodes `count` times, `stride` apart. */
typedef struct {
    int64_t offset;
    int64_t stride;
    uint64_t length;
    uint64_t count;
    uint64_t body;
} nbx_node_t;

typedef struct {
    size_t size;
    ptrdiff_t extent;
    ptrdiff_t true_lower; /* the first byte of data */
    ptrdiff_t true_upper; /* one past the last */
    size_t max_nodes;     /* 0 if the data is one block, in order */
} nbx_shape_t;

/* With no type, `count` is in bytes. */
typedef struct {
    const void *address;
    size_t count;
    struct ompi_datatype_t *type;
} nbx_osc_buffer_t;

/* The core's part of an MPI request. */
typedef struct nbx_completion {
    size_t unfinished_parts;
    int error;
    struct nbx_completion *next_finished;
} nbx_completion_t;

typedef enum { NBX_PUT, NBX_GET, NBX_ACCUMULATE, NBX_GET_ACCUMULATE, NBX_COMPARE_AND_SWAP } nbx_opcode_t;

/* The arguments of any communication call. */
typedef struct {
    const char *call;
    nbx_opcode_t opcode;
    nbx_reduction_t reduction;
    nbx_osc_buffer_t source; /* what goes to the target */
    nbx_osc_buffer_t result; /* where the target's data goes */
    nbx_osc_buffer_t target; /* without an address */
    const void *compare;
    int rank;
    ptrdiff_t displacement;
    nbx_completion_t *completion; /* for the request-based calls */
} nbx_access_t;

/* The arguments of a call that makes a window. */
typedef struct {
    struct ompi_win_t *win;
    struct ompi_communicator_t *comm;
    struct opal_info_t *info;
    int flavor;
    void *base;
    size_t size;
    ptrdiff_t disp_unit;
} nbx_creation_t;

/* The MCA parameters. */
typedef struct {
    int priority;      /* negative: take it from the context */
    int stall_seconds; /* 0: never report a wait */
    int progress_iterations;
    int verbose;
    int strict; /* negative: as the window's error handler suggests */
    int lock_order_ranks;
    int host_table_ranks;
    int shm_only_ranks;
    size_t max_am_shm; /* the sizes at which proto/select.cpp changes the protocol */
    size_t max_am_tcp;
    size_t max_am_rdma;
    size_t min_cma;
    size_t min_split_copy;
    size_t min_rma_block;
    char *tls;
    char *devices;
    char *remote_atomics;
    bool summary;
    bool replace_ucx;
    bool report;
    bool defer_unlock;
    bool no_locks;
    bool acc_single_intrinsic;
    nbx_shared_parameters_t shared;
} nbx_parameters_t;
