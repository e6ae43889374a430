/* SPDX-License-Identifier: BSD-3-Clause */
/* What the C++ core offers the glue. No exception comes back. */
#pragma once

#include "opal/mca/common/nbx/config/parameter_table.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    int priority;
    int verbose;
    size_t max_size; /* 0: as the host's huge pages suggest */
} nbx_mpool_parameters_t;

void nbx_mpool_register_table(const nbx_parameter_table_t *table);

/* Whether the pool serves. The first call that finds it wanted makes it. */
bool nbx_mpool_start(const nbx_mpool_parameters_t *parameters);

/* As posix_memalign and free, on which they fall back. Any thread may call them once the pool serves. */
void *nbx_mpool_allocate(size_t size, size_t alignment);
void nbx_mpool_free(void *block);

/* Gives back what the program has freed. Its other blocks stay valid. False if there is no pool. */
bool nbx_mpool_trim(void);

#ifdef __cplusplus
}
#endif
