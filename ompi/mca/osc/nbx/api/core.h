/* SPDX-License-Identifier: BSD-3-Clause */
/* What the C++ core offers the glue. A call that returns int gives an MPI error class, and has then said
 * what was wrong. */
#pragma once

#include "ompi/mca/osc/nbx/base/types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The component */
/* Registers the parameters, and keeps any mistake in them for the first window. */
void nbx_register_table(const nbx_parameter_table_t *table);
/* Not collective. False if some rank is known, to all, to be without a matching nbx. */
bool nbx_component_is_everywhere(struct ompi_communicator_t *comm);
/* Says that nbx was built for another Open MPI. Does not return if the program cannot go on. */
void nbx_report_abi_mismatch(const nbx_creation_t *creation, const char *mismatch);
/* Called once the modex entries are published. */
void nbx_component_announce(void);
bool nbx_component_init(const nbx_parameters_t *parameters, int verbosity);
/* At the start of MPI_Finalize, while all ranks of the job still answer. */
void nbx_component_before_finalize(void);
void nbx_component_finalize(void);
int nbx_component_progress(void);
/* Collective. The same priority on all ranks, negative to decline. */
int nbx_component_query(const nbx_creation_t *creation);

/* While a window is being made: the other ranks are in a collective that we cannot join. */
void nbx_abort_for_lack_of_memory(void);

/* Counters, which run for the life of the process and can be read at any time. The name is NULL after the
 * last. */
const char *nbx_counter_name(size_t index);
uint64_t nbx_counter_total(size_t index);

/* Windows. Creating and freeing are collective; abandoning, at finalize, is not. */
int nbx_window_create(const nbx_creation_t *creation, nbx_window_t **handle, void **base);
int nbx_window_free(nbx_window_t *handle);
void nbx_window_abandon(nbx_window_t *handle);
int nbx_window_attach(nbx_window_t *handle, const void *base, size_t size);
int nbx_window_detach(nbx_window_t *handle, const void *base);
int nbx_window_shared_query(nbx_window_t *handle, int rank, size_t *size, ptrdiff_t *disp_unit, void **base);

/* Info keys: the window's keys in turn, NULL after the last; and the value in effect, after taking
 * `wanted` if that is not NULL. */
const char *nbx_window_hint_key(nbx_window_t *handle, size_t index);
const char *nbx_window_hint(nbx_window_t *handle, const char *key, const char *wanted);

/* Communication: the general path, and fast paths for data that is one block on every side. A put or get has
 * the buffer first, which leaves it in the register that Open MPI passed it in. */
int nbx_access(nbx_window_t *handle, const nbx_access_t *call);
int nbx_put(const void *source, nbx_window_t *window, size_t bytes, int rank, ptrdiff_t displacement);
int nbx_get(void *result, nbx_window_t *window, size_t bytes, int rank, ptrdiff_t displacement);
int nbx_accumulate(nbx_window_t *window, const void *source, size_t bytes, int rank, ptrdiff_t displacement,
                   nbx_reduction_t reduction);
/* False leaves the call to the general path. */
bool nbx_try_get_accumulate(nbx_window_t *window, const void *source, void *result, size_t bytes, int rank,
                            ptrdiff_t displacement, nbx_reduction_t reduction);
int nbx_fetch_and_op(nbx_window_t *window, const void *source, void *result, int rank, ptrdiff_t displacement,
                     nbx_reduction_t reduction);
int nbx_compare_and_swap(nbx_window_t *window, const void *source, const void *compare, void *result,
                         int rank, ptrdiff_t displacement, nbx_element_t element);

/* Active target. A rank of MPI_UNDEFINED stands for a process outside the window. */
int nbx_fence(nbx_window_t *handle, int assertions);
int nbx_post(nbx_window_t *handle, const int *ranks, size_t count, int assertions);
int nbx_start(nbx_window_t *handle, const int *ranks, size_t count, int assertions);
int nbx_complete(nbx_window_t *handle);
int nbx_wait(nbx_window_t *handle);
int nbx_test(nbx_window_t *handle, int *flag);

/* Passive target */
int nbx_lock(nbx_window_t *handle, int lock_type, int rank, int assertions);
int nbx_unlock(nbx_window_t *handle, int rank);
int nbx_lock_all(nbx_window_t *handle, int assertions);
int nbx_unlock_all(nbx_window_t *handle);
int nbx_flush(nbx_window_t *handle, int rank);
int nbx_flush_local(nbx_window_t *handle, int rank);
int nbx_flush_all(nbx_window_t *handle);
int nbx_flush_local_all(nbx_window_t *handle);
int nbx_sync(nbx_window_t *handle);

#ifdef __cplusplus
}
#endif
