/* Stands in for a header that Open MPI 5.0 does not install: how its threads yield. */
#pragma once

#include <pthread.h>
#include <signal.h>

/* In libopen-pal, which points it at the strategy that the user chose. */
OPAL_DECLSPEC extern void (*opal_threads_pthreads_yield_fn)(void);

static inline void opal_thread_yield(void)
{
    (*opal_threads_pthreads_yield_fn)();
}
