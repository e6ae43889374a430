/* SPDX-License-Identifier: BSD-3-Clause */
/* What the tools, which are the race checker and the profile, offer the glue. Unless one is on, the glue
 * calls nothing here. */
#pragma once

#include "ompi/mca/osc/nbx/base/types.h"

struct ompi_op_t;
struct ompi_request_t;

#ifdef __cplusplus
extern "C" {
#endif

typedef struct nbx_observed nbx_observed_t; /* the tools' view of a window */

typedef enum {
    NBX_CALL_PUT,
    NBX_CALL_GET,
    NBX_CALL_ACCUMULATE,
    NBX_CALL_GET_ACCUMULATE,
    NBX_CALL_FETCH_AND_OP,
    NBX_CALL_COMPARE_AND_SWAP,
    NBX_CALL_RPUT,
    NBX_CALL_RGET,
    NBX_CALL_RACCUMULATE,
    NBX_CALL_RGET_ACCUMULATE,
    NBX_CALL_FENCE,
    NBX_CALL_POST,
    NBX_CALL_START,
    NBX_CALL_COMPLETE,
    NBX_CALL_WAIT,
    NBX_CALL_TEST,
    NBX_CALL_LOCK,
    NBX_CALL_UNLOCK,
    NBX_CALL_LOCK_ALL,
    NBX_CALL_UNLOCK_ALL,
    NBX_CALL_FLUSH,
    NBX_CALL_FLUSH_LOCAL,
    NBX_CALL_FLUSH_ALL,
    NBX_CALL_FLUSH_LOCAL_ALL,
    NBX_CALL_SYNC,
    NBX_CALL_FREE,
    NBX_CALL_COUNT
} nbx_call_t;

/* A communication call. `perform` makes it on the window's real function table. */
typedef struct nbx_access_call {
    nbx_call_t call;
    int (*perform)(const struct nbx_access_call *call);
    struct ompi_win_t *win;
    nbx_access_t access; /* a result without a type is bytes */
    struct ompi_op_t *op;
    struct ompi_request_t **request;
} nbx_access_call_t;

/* A synchronisation call, with those of the arguments that it has. */
typedef struct nbx_sync_call {
    nbx_call_t call;
    int (*perform)(const struct nbx_sync_call *call);
    struct ompi_win_t *win;
    int rank;
    int lock_type;
    int assertions;
    const int *ranks; /* of a group, in the window */
    size_t count;
    int *flag;
} nbx_sync_call_t;

/* NWChem makes millions of flushes with nothing to complete. While the tools say that one would be such, the
 * glue only counts it. */
typedef struct {
    struct nbx_idle_flush {
        bool is_idle;
        uint64_t count;
    } flush_all, flush_local_all;
} nbx_idle_flushes_t;

/* Names a request-based operation to the checker. The id is 0 if the checker need not hear of its end. */
typedef struct {
    uint64_t window;
    int target;
    uint64_t id;
} nbx_operation_t;

/* A message's envelope. The peer is the other process. */
typedef struct {
    nbx_process_name_t peer;
    uint64_t context;
    int tag; /* or MPI_ANY_TAG */
} nbx_message_t;

typedef struct {
    bool check;
    bool check_abort;
    char *profile;
} nbx_tool_parameters_t;

/* The life cycle. Opening comes before the modex, and returns whether the tools will run. */
bool nbx_tools_open(const nbx_tool_parameters_t *parameters);
void nbx_tools_start(void);
void nbx_tools_finish(void);

/* Windows. A successful NBX_CALL_FREE ends the observation. */
nbx_observed_t *nbx_observe(nbx_window_t *window, nbx_idle_flushes_t *idle);
int nbx_observe_access(nbx_observed_t *window, const nbx_access_call_t *call, nbx_operation_t *operation);
int nbx_observe_sync(nbx_observed_t *window, const nbx_sync_call_t *call);
void nbx_observe_attach(nbx_observed_t *window, const void *base, size_t size);
void nbx_observe_detach(nbx_observed_t *window, const void *base);
void nbx_observe_shared_query(nbx_observed_t *window, int rank);
/* Comes before the program can see that the request is complete. */
void nbx_observe_completion(const nbx_operation_t *operation);

/* Messages, for the checker alone. A send is observed before it starts, and a receive both before it is
 * posted and when it has matched. In the first of those two the peer is unused, and the result is a number to
 * give to the second. A receive that was cancelled or failed has no envelope. */
void nbx_observe_send(const nbx_message_t *message);
void nbx_observe_synchronous_end(nbx_process_name_t receiver);
void nbx_observe_cancelled_send(void);
uint64_t nbx_observe_posting(const nbx_message_t *wanted, bool from_any, struct ompi_communicator_t *comm);
struct ompi_communicator_t *nbx_communicator_of_posting(uint64_t posting);
void nbx_observe_match(uint64_t posting, const nbx_message_t *message);
void nbx_observe_probe(const nbx_message_t *message, bool takes_message);

#ifdef __cplusplus
}
#endif
