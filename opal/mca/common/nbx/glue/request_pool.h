/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps a component's MPI requests for reuse. It is not an opal_free_list, whose inline code needs the
 * compiler flags that Open MPI was built with. */
#pragma once

#include "opal/class/opal_list.h"

#include <assert.h>
#include <stdatomic.h>

typedef struct {
    opal_list_item_t *spare; /* linked by opal_list_next */
    opal_mutex_t lock;
    void *(*make)(void); /* a new request, or NULL; ompi_request_t starts with an opal_list_item_t */
    size_t made;
} nbx_request_pool_t;

static inline void nbx_request_pool_init(nbx_request_pool_t *pool, void *(*make)(void))
{
    *pool = (nbx_request_pool_t){.make = make};
    OBJ_CONSTRUCT(&pool->lock, opal_mutex_t);
}

/* Returns how many requests never came back. */
static inline size_t nbx_request_pool_finalize(nbx_request_pool_t *pool)
{
    for (; pool->spare != NULL; --pool->made) {
        opal_list_item_t *request = pool->spare;
        pool->spare = (opal_list_item_t *)request->opal_list_next;
        OBJ_RELEASE(request);
    }
    OBJ_DESTRUCT(&pool->lock);
    return pool->made;
}

static inline void *nbx_request_pool_take(nbx_request_pool_t *pool)
{
    OPAL_THREAD_LOCK(&pool->lock);
    opal_list_item_t *request = pool->spare;
    if (request != NULL) {
        pool->spare = (opal_list_item_t *)request->opal_list_next;
    } else {
        request = pool->make();
        pool->made += request != NULL ? 1 : 0;
    }
    OPAL_THREAD_UNLOCK(&pool->lock);
    return request;
}

static inline void nbx_request_pool_return(nbx_request_pool_t *pool, opal_list_item_t *request)
{
    OPAL_THREAD_LOCK(&pool->lock);
    request->opal_list_next = pool->spare;
    pool->spare = request;
    OPAL_THREAD_UNLOCK(&pool->lock);
}

/* The program holds a request, and so does the component while the operation runs. Only the last holder may
 * return it to the pool: ompi_request_complete still reads a request after another thread can see it complete
 * and free it. This adds `change` to the count of holders, and returns the new count. */
static inline int nbx_add_holders(atomic_int *holders, int change)
{
    if (opal_using_threads()) {
        return atomic_fetch_add(holders, change) + change;
    }
    const int count = atomic_load_explicit(holders, memory_order_relaxed) + change;
    assert(count >= 0);
    atomic_store_explicit(holders, count, memory_order_relaxed);
    return count;
}
