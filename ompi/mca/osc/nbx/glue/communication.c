/* SPDX-License-Identifier: BSD-3-Clause */
/* The communication calls: each picks the core's fast path or its general one. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "opal/mca/common/nbx/glue/services.h"

#include "ompi/mca/op/op.h"
#include "ompi/op/op.h"

#include <limits.h>

#define ASSERT_SAME_OP(name) _Static_assert((int)NBX_OP_##name == (int)OMPI_OP_BASE_FORTRAN_##name, #name)
ASSERT_SAME_OP(MAX);
ASSERT_SAME_OP(MIN);
ASSERT_SAME_OP(SUM);
ASSERT_SAME_OP(PROD);
ASSERT_SAME_OP(LAND);
ASSERT_SAME_OP(BAND);
ASSERT_SAME_OP(LOR);
ASSERT_SAME_OP(BOR);
ASSERT_SAME_OP(LXOR);
ASSERT_SAME_OP(BXOR);
ASSERT_SAME_OP(MAXLOC);
ASSERT_SAME_OP(MINLOC);
ASSERT_SAME_OP(REPLACE);
ASSERT_SAME_OP(NO_OP);

static inline nbx_reduction_t reduction_of(const ompi_op_t *op, nbx_element_t element)
{
    const unsigned handle = (unsigned)op->o_f_to_c_index;
    return (nbx_reduction_t){handle < NBX_OP_COUNT ? handle : NBX_OP_NONE, element};
}

/* Whether any count of the type is one block that starts at the buffer's address. */
static inline bool is_dense(const ompi_datatype_t *type)
{
    return (type->super.flags & OPAL_DATATYPE_FLAG_NO_GAPS) != 0 && type->super.true_lb == 0;
}

/* Only the general path checks that a large count does not overflow. */
static inline bool are_same_block(nbx_count_t count, const ompi_datatype_t *type, nbx_count_t other_count,
                                  const ompi_datatype_t *other_type)
{
    return type == other_type && count == other_count && count <= INT_MAX && is_dense(type);
}

static inline nbx_osc_buffer_t buffer_of(const void *address, nbx_count_t count, ompi_datatype_t *type)
{
    return (nbx_osc_buffer_t){address, (size_t)count, type};
}

static int run(ompi_win_t *win, nbx_access_t *access, ompi_request_t **request)
{
    if (OPAL_UNLIKELY(nbx_is_monitored())) {
        nbx_monitor(win, access);
    }
    return request == NULL ? nbx_access(nbx_window_of(win), access)
                           : nbx_access_with_request(win, access, request);
}

/* The request-based forms serve as the general ones when `request` is NULL. */

static int rput(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                ompi_win_t *win, ompi_request_t **request)
{
    nbx_access_t access = {.call = request == NULL ? "MPI_Put" : "MPI_Rput",
                           .opcode = NBX_PUT,
                           .source = buffer_of(origin, origin_count, origin_type),
                           .target = buffer_of(NULL, target_count, target_type),
                           .rank = rank,
                           .displacement = displacement};
    return run(win, &access, request);
}

static int rget(void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                ompi_win_t *win, ompi_request_t **request)
{
    nbx_access_t access = {.call = request == NULL ? "MPI_Get" : "MPI_Rget",
                           .opcode = NBX_GET,
                           .result = buffer_of(origin, origin_count, origin_type),
                           .target = buffer_of(NULL, target_count, target_type),
                           .rank = rank,
                           .displacement = displacement};
    return run(win, &access, request);
}

static int raccumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                       ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                       ompi_op_t *op, ompi_win_t *win, ompi_request_t **request)
{
    nbx_access_t access = {.call = request == NULL ? "MPI_Accumulate" : "MPI_Raccumulate",
                           .opcode = NBX_ACCUMULATE,
                           .reduction = reduction_of(op, nbx_element_of(target_type)),
                           .source = buffer_of(origin, origin_count, origin_type),
                           .target = buffer_of(NULL, target_count, target_type),
                           .rank = rank,
                           .displacement = displacement};
    return run(win, &access, request);
}

/* With MPI_NO_OP the origin's arguments may be anything. */
static nbx_access_t fetching(const char *call, nbx_osc_buffer_t source, nbx_osc_buffer_t result,
                             nbx_osc_buffer_t target, int rank, ptrdiff_t displacement, const ompi_op_t *op)
{
    const nbx_reduction_t reduction = reduction_of(op, nbx_element_of(target.type));
    return (nbx_access_t){.call = call,
                          .opcode = NBX_GET_ACCUMULATE,
                          .reduction = reduction,
                          .source = reduction.op == NBX_OP_NO_OP ? buffer_of(NULL, 0, NULL) : source,
                          .result = result,
                          .target = target,
                          .rank = rank,
                          .displacement = displacement};
}

static int rget_accumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type,
                           void *result, nbx_count_t result_count, ompi_datatype_t *result_type, int rank,
                           ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                           ompi_op_t *op, ompi_win_t *win, ompi_request_t **request)
{
    nbx_access_t access =
        fetching(request == NULL ? "MPI_Get_accumulate" : "MPI_Rget_accumulate",
                 buffer_of(origin, origin_count, origin_type), buffer_of(result, result_count, result_type),
                 buffer_of(NULL, target_count, target_type), rank, displacement, op);
    return run(win, &access, request);
}

/* Out of line and with the arguments of the fast paths, so that those need no stack frame. */

__attribute__((noinline)) static int put_any(const void *origin, nbx_count_t origin_count,
                                             ompi_datatype_t *origin_type, int rank, ptrdiff_t displacement,
                                             nbx_count_t target_count, ompi_datatype_t *target_type,
                                             ompi_win_t *win)
{
    return rput(origin, origin_count, origin_type, rank, displacement, target_count, target_type, win, NULL);
}

__attribute__((noinline)) static int get_any(void *origin, nbx_count_t origin_count,
                                             ompi_datatype_t *origin_type, int rank, ptrdiff_t displacement,
                                             nbx_count_t target_count, ompi_datatype_t *target_type,
                                             ompi_win_t *win)
{
    return rget(origin, origin_count, origin_type, rank, displacement, target_count, target_type, win, NULL);
}

__attribute__((noinline)) static int accumulate_any(const void *origin, nbx_count_t origin_count,
                                                    ompi_datatype_t *origin_type, int rank,
                                                    ptrdiff_t displacement, nbx_count_t target_count,
                                                    ompi_datatype_t *target_type, ompi_op_t *op,
                                                    ompi_win_t *win)
{
    return raccumulate(origin, origin_count, origin_type, rank, displacement, target_count, target_type, op,
                       win, NULL);
}

__attribute__((noinline)) static int
get_accumulate_any(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, void *result,
                   nbx_count_t result_count, ompi_datatype_t *result_type, int rank, ptrdiff_t displacement,
                   nbx_count_t target_count, ompi_datatype_t *target_type, ompi_op_t *op, ompi_win_t *win)
{
    return rget_accumulate(origin, origin_count, origin_type, result, result_count, result_type, rank,
                           displacement, target_count, target_type, op, win, NULL);
}

__attribute__((noinline)) static int fetch_and_op_any(const void *origin, void *result, ompi_datatype_t *type,
                                                      int rank, ptrdiff_t displacement, ompi_op_t *op,
                                                      ompi_win_t *win)
{
    nbx_access_t access = fetching("MPI_Fetch_and_op", buffer_of(origin, 1, type), buffer_of(result, 1, type),
                                   buffer_of(NULL, 1, type), rank, displacement, op);
    return run(win, &access, NULL);
}

__attribute__((noinline)) static int compare_and_swap_any(const void *origin, const void *compare,
                                                          void *result, ompi_datatype_t *type, int rank,
                                                          ptrdiff_t displacement, ompi_win_t *win)
{
    const bool is_element = ompi_datatype_is_predefined(type) && is_dense(type);
    nbx_access_t access = {
        .call = "MPI_Compare_and_swap",
        .opcode = NBX_COMPARE_AND_SWAP,
        .reduction = {NBX_OP_REPLACE, is_element ? nbx_element_of(type) : NBX_ELEMENT_OPAQUE},
        .source = buffer_of(origin, 1, type),
        .result = buffer_of(result, 1, type),
        .target = buffer_of(NULL, 1, type),
        .compare = compare,
        .rank = rank,
        .displacement = displacement};
    return run(win, &access, NULL);
}

static int put(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
               ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
               ompi_win_t *win)
{
    if (OPAL_LIKELY(are_same_block(origin_count, origin_type, target_count, target_type))) {
        return nbx_put(origin, nbx_window_of(win), origin_count * origin_type->super.size, rank,
                       displacement);
    }
    return put_any(origin, origin_count, origin_type, rank, displacement, target_count, target_type, win);
}

static int get(void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
               ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
               ompi_win_t *win)
{
    if (OPAL_LIKELY(are_same_block(origin_count, origin_type, target_count, target_type))) {
        return nbx_get(origin, nbx_window_of(win), origin_count * origin_type->super.size, rank,
                       displacement);
    }
    return get_any(origin, origin_count, origin_type, rank, displacement, target_count, target_type, win);
}

static int accumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type, int rank,
                      ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                      ompi_op_t *op, ompi_win_t *win)
{
    const nbx_element_t element = nbx_element_of_predefined(target_type);
    if (OPAL_LIKELY(element != NBX_ELEMENT_OPAQUE &&
                    are_same_block(origin_count, origin_type, target_count, target_type))) {
        return nbx_accumulate(nbx_window_of(win), origin, origin_count * origin_type->super.size, rank,
                              displacement, reduction_of(op, element));
    }
    return accumulate_any(origin, origin_count, origin_type, rank, displacement, target_count, target_type,
                          op, win);
}

static int get_accumulate(const void *origin, nbx_count_t origin_count, ompi_datatype_t *origin_type,
                          void *result, nbx_count_t result_count, ompi_datatype_t *result_type, int rank,
                          ptrdiff_t displacement, nbx_count_t target_count, ompi_datatype_t *target_type,
                          ompi_op_t *op, ompi_win_t *win)
{
    const nbx_reduction_t reduction = reduction_of(op, nbx_element_of_predefined(target_type));
    if (OPAL_LIKELY(reduction.element != NBX_ELEMENT_OPAQUE &&
                    are_same_block(result_count, result_type, target_count, target_type) &&
                    (reduction.op == NBX_OP_NO_OP ||
                     are_same_block(origin_count, origin_type, target_count, target_type)) &&
                    nbx_try_get_accumulate(nbx_window_of(win), origin, result,
                                           target_count * target_type->super.size, rank, displacement,
                                           reduction))) {
        return MPI_SUCCESS;
    }
    return get_accumulate_any(origin, origin_count, origin_type, result, result_count, result_type, rank,
                              displacement, target_count, target_type, op, win);
}

static int fetch_and_op(const void *origin, void *result, ompi_datatype_t *type, int rank,
                        ptrdiff_t displacement, ompi_op_t *op, ompi_win_t *win)
{
    const nbx_element_t element = nbx_element_of_predefined(type);
    if (OPAL_LIKELY(element != NBX_ELEMENT_OPAQUE && is_dense(type))) {
        return nbx_fetch_and_op(nbx_window_of(win), origin, result, rank, displacement,
                                reduction_of(op, element));
    }
    return fetch_and_op_any(origin, result, type, rank, displacement, op, win);
}

static int compare_and_swap(const void *origin, const void *compare, void *result, ompi_datatype_t *type,
                            int rank, ptrdiff_t displacement, ompi_win_t *win)
{
    const nbx_element_t element = nbx_element_of_predefined(type);
    if (OPAL_LIKELY(element != NBX_ELEMENT_OPAQUE && is_dense(type))) {
        return nbx_compare_and_swap(nbx_window_of(win), origin, compare, result, rank, displacement, element);
    }
    return compare_and_swap_any(origin, compare, result, type, rank, displacement, win);
}

void nbx_add_communication(ompi_osc_base_module_t *module)
{
    /* Only the general forms ask where a buffer is, and report to Open MPI's monitoring. */
    const bool general = nbx_has_accelerator() || nbx_is_monitored();
    module->osc_put = general ? put_any : put;
    module->osc_get = general ? get_any : get;
    module->osc_accumulate = general ? accumulate_any : accumulate;
    module->osc_fetch_and_op = general ? fetch_and_op_any : fetch_and_op;
    module->osc_compare_and_swap = general ? compare_and_swap_any : compare_and_swap;
    module->osc_get_accumulate = general ? get_accumulate_any : get_accumulate;
    module->osc_rput = rput;
    module->osc_rget = rget;
    module->osc_raccumulate = raccumulate;
    module->osc_rget_accumulate = rget_accumulate;
}
