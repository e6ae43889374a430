/* Stands in for a header that Open MPI 5.0 does not install: the thread-local keys that its headers use. */
#pragma once

#include <pthread.h>

typedef pthread_key_t opal_tsd_key_t;

#define opal_tsd_get(key, result) ((void)(*(result) = pthread_getspecific(key)))
