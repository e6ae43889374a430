/* SPDX-License-Identifier: BSD-3-Clause */
/* The function table of an observed window. Each call describes itself to the tools, which then have it
 * performed on the window's own table. */
#include "ompi/mca/osc/nbx/glue/tools.h"

#include "ompi/mca/osc/nbx/glue/synchronisation.h"
#include "ompi/op/op.h"

#include <stdlib.h>

struct nbx_wrapping {
    nbx_idle_flushes_t idle;
    nbx_observed_t *observed;
    ompi_osc_base_module_t real;
};

static struct nbx_wrapping *wrapping_of(const ompi_win_t *win)
{
    return ((nbx_module_t *)win->w_osc_module)->wrapping;
}

/* Communication */

#define BUFFER(buffer) (void *)(buffer).address, (nbx_count_t)(buffer).count, (buffer).type

static int perform_access(const nbx_access_call_t *call)
{
    ompi_win_t *win = call->win;
    const ompi_osc_base_module_t *real = &wrapping_of(win)->real;
    nbx_access_t on = call->access;
    on.result.type = on.result.type != NULL ? on.result.type : &ompi_mpi_byte.dt;
    void *result = (void *)on.result.address;
#define TARGET on.rank, on.displacement, (nbx_count_t)on.target.count, on.target.type
    switch (call->call) {
    case NBX_CALL_PUT: return real->osc_put(BUFFER(on.source), TARGET, win);
    case NBX_CALL_RPUT: return real->osc_rput(BUFFER(on.source), TARGET, win, call->request);
    case NBX_CALL_GET: return real->osc_get(BUFFER(on.result), TARGET, win);
    case NBX_CALL_RGET: return real->osc_rget(BUFFER(on.result), TARGET, win, call->request);
    case NBX_CALL_ACCUMULATE: return real->osc_accumulate(BUFFER(on.source), TARGET, call->op, win);
    case NBX_CALL_RACCUMULATE:
        return real->osc_raccumulate(BUFFER(on.source), TARGET, call->op, win, call->request);
    case NBX_CALL_GET_ACCUMULATE:
        return real->osc_get_accumulate(BUFFER(on.source), BUFFER(on.result), TARGET, call->op, win);
    case NBX_CALL_RGET_ACCUMULATE:
        return real->osc_rget_accumulate(BUFFER(on.source), BUFFER(on.result), TARGET, call->op, win,
                                         call->request);
    case NBX_CALL_FETCH_AND_OP:
        return real->osc_fetch_and_op(on.source.address, result, on.target.type, on.rank, on.displacement,
                                      call->op, win);
    default:
        return real->osc_compare_and_swap(on.source.address, on.compare, result, on.target.type, on.rank,
                                          on.displacement, win);
    }
#undef TARGET
}

/* With MPI_NO_OP the origin's arguments may be anything. */
static int observe_access(nbx_call_t name, ompi_win_t *win, nbx_access_t access, ompi_op_t *op,
                          ompi_request_t **request)
{
    if (op != NULL) {
        const unsigned handle = (unsigned)op->o_f_to_c_index;
        access.reduction =
            (nbx_reduction_t){handle < NBX_OP_COUNT ? handle : NBX_OP_NONE,
                              nbx_checks_races() ? nbx_element_of(access.target.type) : NBX_ELEMENT_OPAQUE};
    }
    if (access.opcode == NBX_GET_ACCUMULATE && access.reduction.op == NBX_OP_NO_OP) {
        access.source = (nbx_osc_buffer_t){NULL, 0, NULL};
    }
    const nbx_access_call_t call = {name, perform_access, win, access, op, request};
    nbx_operation_t operation = {0};
    const int error = nbx_observe_access(wrapping_of(win)->observed, &call, &operation);
    if (request != NULL && operation.id != 0) {
        nbx_check_request(win, &operation, request);
    }
    return error;
}

/* The request-based forms serve as the plain ones when `request` is NULL. */

static int rput(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                ompi_win_t *win, ompi_request_t **request)
{
    const nbx_access_t access = {.opcode = NBX_PUT,
                                 .source = {origin, origin_count, origin_type},
                                 .target = {NULL, target_count, target_type},
                                 .rank = rank,
                                 .displacement = displacement};
    return observe_access(request != NULL ? NBX_CALL_RPUT : NBX_CALL_PUT, win, access, NULL, request);
}

static int rget(void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                ompi_win_t *win, ompi_request_t **request)
{
    const nbx_access_t access = {.opcode = NBX_GET,
                                 .result = {origin, origin_count, origin_type},
                                 .target = {NULL, target_count, target_type},
                                 .rank = rank,
                                 .displacement = displacement};
    return observe_access(request != NULL ? NBX_CALL_RGET : NBX_CALL_GET, win, access, NULL, request);
}

static int raccumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                       ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                       ompi_op_t *op, ompi_win_t *win, ompi_request_t **request)
{
    const nbx_access_t access = {.opcode = NBX_ACCUMULATE,
                                 .source = {origin, origin_count, origin_type},
                                 .target = {NULL, target_count, target_type},
                                 .rank = rank,
                                 .displacement = displacement};
    return observe_access(request != NULL ? NBX_CALL_RACCUMULATE : NBX_CALL_ACCUMULATE, win, access, op,
                          request);
}

static int rget_accumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type,
                           void *result, nbx_count_t result_count, ompi_datatype_t *result_type, int rank,
                           ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                           ompi_op_t *op, ompi_win_t *win, ompi_request_t **request)
{
    const nbx_access_t access = {.opcode = NBX_GET_ACCUMULATE,
                                 .source = {origin, origin_count, origin_type},
                                 .result = {result, result_count, result_type},
                                 .target = {NULL, target_count, target_type},
                                 .rank = rank,
                                 .displacement = displacement};
    return observe_access(request != NULL ? NBX_CALL_RGET_ACCUMULATE : NBX_CALL_GET_ACCUMULATE, win, access,
                          op, request);
}

static int put(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
               ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
               ompi_win_t *win)
{
    return rput(origin, origin_count, origin_type, rank, displacement, target_count, target_type, win, NULL);
}

static int get(void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
               ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
               ompi_win_t *win)
{
    return rget(origin, origin_count, origin_type, rank, displacement, target_count, target_type, win, NULL);
}

static int accumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                      ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                      ompi_op_t *op, ompi_win_t *win)
{
    return raccumulate(origin, origin_count, origin_type, rank, displacement, target_count, target_type, op,
                       win, NULL);
}

static int get_accumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type,
                          void *result, nbx_count_t result_count, ompi_datatype_t *result_type, int rank,
                          ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                          ompi_op_t *op, ompi_win_t *win)
{
    return rget_accumulate(origin, origin_count, origin_type, result, result_count, result_type, rank,
                           displacement, target_count, target_type, op, win, NULL);
}

static int fetch_and_op(const void *origin, void *result, ompi_datatype_t *type, int rank,
                        ptrdiff_t displacement, ompi_op_t *op, ompi_win_t *win)
{
    const nbx_access_t access = {.opcode = NBX_GET_ACCUMULATE,
                                 .source = {origin, 1, type},
                                 .result = {result, 1, type},
                                 .target = {NULL, 1, type},
                                 .rank = rank,
                                 .displacement = displacement};
    return observe_access(NBX_CALL_FETCH_AND_OP, win, access, op, NULL);
}

static int compare_and_swap(const void *origin, const void *compare, void *result, ompi_datatype_t *type,
                            int rank, ptrdiff_t displacement, ompi_win_t *win)
{
    const nbx_access_t access = {.opcode = NBX_COMPARE_AND_SWAP,
                                 .source = {origin, 1, type},
                                 .result = {result, 1, type},
                                 .target = {NULL, 1, type},
                                 .compare = compare,
                                 .rank = rank,
                                 .displacement = displacement};
    return observe_access(NBX_CALL_COMPARE_AND_SWAP, win, access, &ompi_mpi_op_replace.op, NULL);
}

/* Synchronisation */

static int perform_sync(const nbx_sync_call_t *call)
{
    ompi_win_t *win = call->win;
    const ompi_osc_base_module_t *real = &wrapping_of(win)->real;
    switch (call->call) {
    case NBX_CALL_FENCE: return real->osc_fence(call->assertions, win);
    case NBX_CALL_POST: return nbx_post(nbx_window_of(win), call->ranks, call->count, call->assertions);
    case NBX_CALL_START: return nbx_start(nbx_window_of(win), call->ranks, call->count, call->assertions);
    case NBX_CALL_COMPLETE: return real->osc_complete(win);
    case NBX_CALL_WAIT: return real->osc_wait(win);
    case NBX_CALL_TEST: return real->osc_test(win, call->flag);
    case NBX_CALL_LOCK: return real->osc_lock(call->lock_type, call->rank, call->assertions, win);
    case NBX_CALL_UNLOCK: return real->osc_unlock(call->rank, win);
    case NBX_CALL_LOCK_ALL: return real->osc_lock_all(call->assertions, win);
    case NBX_CALL_UNLOCK_ALL: return real->osc_unlock_all(win);
    case NBX_CALL_FLUSH: return real->osc_flush(call->rank, win);
    case NBX_CALL_FLUSH_LOCAL: return real->osc_flush_local(call->rank, win);
    case NBX_CALL_FLUSH_ALL: return real->osc_flush_all(win);
    case NBX_CALL_FLUSH_LOCAL_ALL: return real->osc_flush_local_all(win);
    case NBX_CALL_SYNC: return real->osc_sync(win);
    default: return real->osc_free(win);
    }
}

/* A call that completes operations also completes their requests. */
static int observe_sync(nbx_sync_call_t *call)
{
    call->perform = perform_sync;
    const int error = nbx_observe_sync(wrapping_of(call->win)->observed, call);
    if (nbx_checks_races()) {
        nbx_checked_requests_progress();
    }
    return error;
}

static int observe_post_to(ompi_win_t *win, const int *ranks, size_t count, int assertions)
{
    return observe_sync(&(nbx_sync_call_t){
        .call = NBX_CALL_POST, .win = win, .assertions = assertions, .ranks = ranks, .count = count});
}

static int observe_start_to(ompi_win_t *win, const int *ranks, size_t count, int assertions)
{
    return observe_sync(&(nbx_sync_call_t){
        .call = NBX_CALL_START, .win = win, .assertions = assertions, .ranks = ranks, .count = count});
}

static int observe_post(ompi_group_t *group, int assertions, ompi_win_t *win)
{
    return nbx_with_ranks(observe_post_to, group, assertions, win);
}

static int observe_start(ompi_group_t *group, int assertions, ompi_win_t *win)
{
    return nbx_with_ranks(observe_start_to, group, assertions, win);
}

#define OBSERVE(name, NAME, parameters, ...)                                                                 \
    static int observe_##name parameters                                                                     \
    {                                                                                                        \
        return observe_sync(&(nbx_sync_call_t){.call = NBX_CALL_##NAME, .win = win, __VA_ARGS__});           \
    }

OBSERVE(fence, FENCE, (int assertions, ompi_win_t *win), .assertions = assertions)
OBSERVE(complete, COMPLETE, (ompi_win_t * win))
OBSERVE(wait, WAIT, (ompi_win_t * win))
OBSERVE(test, TEST, (ompi_win_t * win, int *flag), .flag = flag)
OBSERVE(lock, LOCK, (int type, int rank, int assertions, ompi_win_t *win), .lock_type = type, .rank = rank,
        .assertions = assertions)
OBSERVE(unlock, UNLOCK, (int rank, ompi_win_t *win), .rank = rank)
OBSERVE(lock_all, LOCK_ALL, (int assertions, ompi_win_t *win), .assertions = assertions)
OBSERVE(unlock_all, UNLOCK_ALL, (ompi_win_t * win))
OBSERVE(flush, FLUSH, (int rank, ompi_win_t *win), .rank = rank)
OBSERVE(flush_local, FLUSH_LOCAL, (int rank, ompi_win_t *win), .rank = rank)
OBSERVE(win_sync, SYNC, (ompi_win_t * win))

__attribute__((noinline)) static int observe_busy_flush(nbx_call_t name, ompi_win_t *win)
{
    return observe_sync(&(nbx_sync_call_t){.call = name, .win = win});
}

static bool count_if_idle(struct nbx_idle_flush *flush)
{
    if (flush->is_idle) {
        ++flush->count;
    }
    return flush->is_idle;
}

static int observe_flush_all(ompi_win_t *win)
{
    return count_if_idle(&wrapping_of(win)->idle.flush_all) ? nbx_flush_all(nbx_window_of(win))
                                                            : observe_busy_flush(NBX_CALL_FLUSH_ALL, win);
}

static int observe_flush_local_all(ompi_win_t *win)
{
    return count_if_idle(&wrapping_of(win)->idle.flush_local_all)
               ? nbx_flush_local_all(nbx_window_of(win))
               : observe_busy_flush(NBX_CALL_FLUSH_LOCAL_ALL, win);
}

/* The window and its memory */

static int observe_free(ompi_win_t *win)
{
    struct nbx_wrapping *wrapping = wrapping_of(win);
    const int error = observe_sync(&(nbx_sync_call_t){.call = NBX_CALL_FREE, .win = win});
    if (error == MPI_SUCCESS) {
        free(wrapping);
    }
    return error;
}

static int attach(ompi_win_t *win, void *base, size_t size)
{
    const int error = wrapping_of(win)->real.osc_win_attach(win, base, size);
    if (error == MPI_SUCCESS) {
        nbx_observe_attach(wrapping_of(win)->observed, base, size);
    }
    return error;
}

static int detach(ompi_win_t *win, const void *base)
{
    nbx_observe_detach(wrapping_of(win)->observed, base);
    return wrapping_of(win)->real.osc_win_detach(win, base);
}

static int shared_query(ompi_win_t *win, int rank, size_t *size, nbx_disp_unit_t *disp_unit, void *base)
{
    const int error = wrapping_of(win)->real.osc_win_shared_query(win, rank, size, disp_unit, base);
    if (error == MPI_SUCCESS && *size != 0) {
        nbx_observe_shared_query(wrapping_of(win)->observed, rank);
    }
    return error;
}

static const ompi_osc_base_module_t observing = {
    .osc_win_shared_query = shared_query,
    .osc_win_attach = attach,
    .osc_win_detach = detach,
    .osc_free = observe_free,
    .osc_put = put,
    .osc_get = get,
    .osc_accumulate = accumulate,
    .osc_compare_and_swap = compare_and_swap,
    .osc_fetch_and_op = fetch_and_op,
    .osc_get_accumulate = get_accumulate,
    .osc_rput = rput,
    .osc_rget = rget,
    .osc_raccumulate = raccumulate,
    .osc_rget_accumulate = rget_accumulate,
    .osc_fence = observe_fence,
    .osc_start = observe_start,
    .osc_complete = observe_complete,
    .osc_post = observe_post,
    .osc_wait = observe_wait,
    .osc_test = observe_test,
    .osc_lock = observe_lock,
    .osc_unlock = observe_unlock,
    .osc_lock_all = observe_lock_all,
    .osc_unlock_all = observe_unlock_all,
    .osc_sync = observe_win_sync,
    .osc_flush = observe_flush,
    .osc_flush_all = observe_flush_all,
    .osc_flush_local = observe_flush_local,
    .osc_flush_local_all = observe_flush_local_all,
};

void nbx_wrap_window(ompi_win_t *win)
{
    nbx_module_t *module = (nbx_module_t *)win->w_osc_module;
    struct nbx_wrapping *wrapping = calloc(1, sizeof *wrapping);
    if (wrapping == NULL) {
        nbx_abort_for_lack_of_memory();
        return;
    }
    wrapping->real = module->super;
    wrapping->observed = nbx_observe(module->window, &wrapping->idle);
    module->wrapping = wrapping;
    module->super = observing;
}
