/* SPDX-License-Identifier: BSD-3-Clause */
/* nbx's modex entries are byte objects: under PMI-1 and PMI-2, Open MPI 4.1 reads integers as 0. But nbx
 * 0.1.0 knows numbers only as integers, and must be able to tell that we are another release. So a number is
 * published in both forms. */
#include "opal/mca/common/nbx/glue/compat.h"

#if NBX_HAVE_PMIX_API
#include "opal/mca/pmix/pmix-internal.h"
#else
#include "opal/mca/pmix/pmix.h"
#endif
#include "opal/util/proc.h"

#include "opal/mca/common/nbx/glue/services.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *copy_of(const void *bytes, size_t size)
{
    void *copy = malloc(size);
    return copy != NULL ? memcpy(copy, bytes, size) : NULL;
}

#if NBX_HAVE_PMIX_API

bool nbx_modex_put(const char *key, const void *bytes, size_t size)
{
    pmix_value_t entry = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)bytes, size}};
    return PMIx_Put(PMIX_GLOBAL, key, &entry) == PMIX_SUCCESS;
}

static bool put_integer(const char *key, uint32_t number)
{
    pmix_value_t entry = {.type = PMIX_UINT32, .data.uint32 = number};
    return PMIx_Put(PMIX_GLOBAL, key, &entry) == PMIX_SUCCESS;
}

static void *fetch(const char *key, opal_process_name_t name, int timeout_seconds, size_t *size)
{
    pmix_proc_t owner;
    OPAL_PMIX_CONVERT_NAME(&owner, &name);
    pmix_info_t how;
    if (timeout_seconds > 0) {
        PMIX_INFO_LOAD(&how, PMIX_TIMEOUT, &timeout_seconds, PMIX_INT);
    } else {
        PMIX_INFO_LOAD(&how, PMIX_IMMEDIATE, NULL, PMIX_BOOL);
    }
    pmix_value_t *entry = NULL;
    const pmix_status_t status = PMIx_Get(&owner, key, &how, 1, &entry);
    PMIX_INFO_DESTRUCT(&how);
    if (status != PMIX_SUCCESS || entry == NULL) {
        return NULL;
    }
    void *bytes =
        entry->type == PMIX_BYTE_OBJECT ? copy_of(entry->data.bo.bytes, *size = entry->data.bo.size) : NULL;
    if (entry->type == PMIX_UINT32) {
        bytes = copy_of(&entry->data.uint32, *size = sizeof(uint32_t));
    }
    PMIX_VALUE_RELEASE(entry);
    return bytes;
}

#else

/* Takes over the entry. */
static bool put_entry(const char *key, opal_value_t *entry)
{
    entry->key = strdup(key);
    const int status = opal_pmix.put(OPAL_PMIX_GLOBAL, entry);
    OBJ_RELEASE(entry);
    return status == OPAL_SUCCESS;
}

bool nbx_modex_put(const char *key, const void *bytes, size_t size)
{
    opal_value_t *entry = OBJ_NEW(opal_value_t);
    entry->type = OPAL_BYTE_OBJECT;
    entry->data.bo = (opal_byte_object_t){.size = (int32_t)size, .bytes = copy_of(bytes, size)};
    return put_entry(key, entry);
}

static bool put_integer(const char *key, uint32_t number)
{
    opal_value_t *entry = OBJ_NEW(opal_value_t);
    entry->type = OPAL_UINT32;
    entry->data.uint32 = number;
    return put_entry(key, entry);
}

static opal_value_t *directive(int timeout_seconds)
{
    opal_value_t *how = OBJ_NEW(opal_value_t);
    if (timeout_seconds > 0) {
        how->key = strdup(OPAL_PMIX_TIMEOUT);
        how->type = OPAL_INT;
        how->data.integer = timeout_seconds;
    } else {
        how->key = strdup(OPAL_PMIX_IMMEDIATE);
        how->type = OPAL_BOOL;
        how->data.flag = true;
    }
    return how;
}

static void *fetch(const char *key, opal_process_name_t owner, int timeout_seconds, size_t *size)
{
    opal_list_t directives;
    OBJ_CONSTRUCT(&directives, opal_list_t);
    opal_list_append(&directives, &directive(timeout_seconds)->super);
    opal_value_t *entry = NULL;
    const int status = opal_pmix.get(&owner, key, &directives, &entry);
    OPAL_LIST_DESTRUCT(&directives);
    if (status != OPAL_SUCCESS || entry == NULL) {
        return NULL;
    }
    void *bytes = entry->type == OPAL_BYTE_OBJECT
                      ? copy_of(entry->data.bo.bytes, *size = (size_t)entry->data.bo.size)
                      : NULL;
    if (entry->type == OPAL_UINT32) {
        bytes = copy_of(&entry->data.uint32, *size = sizeof(uint32_t));
    }
    OBJ_RELEASE(entry);
    return bytes;
}

#endif

static time_t seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

/* Some PMIx servers answer "not found" for a process that has not committed yet, instead of waiting. */
void *nbx_modex_get(const char *key, nbx_process_name_t process, int timeout_seconds, size_t *size)
{
    enum { RETRY_MICROSECONDS = 20000 };
    const opal_process_name_t owner = {.jobid = (uint32_t)(process >> 32), .vpid = (uint32_t)process};
    const time_t deadline = seconds_now() + timeout_seconds;
    void *bytes = fetch(key, owner, timeout_seconds, size);
    for (time_t left = 0; bytes == NULL && (left = deadline - seconds_now()) > 0;) {
        usleep(RETRY_MICROSECONDS);
        bytes = fetch(key, owner, (int)left, size);
    }
    return bytes;
}

typedef struct {
    char text[64];
} key_for_bytes_t;

static key_for_bytes_t key_for_bytes(const char *key)
{
    key_for_bytes_t other;
    snprintf(other.text, sizeof other.text, "%s.bytes", key);
    return other;
}

bool nbx_modex_put_number(const char *key, uint32_t number)
{
    return nbx_modex_put(key_for_bytes(key).text, &number, sizeof number) && put_integer(key, number);
}

/* Returns whether there is such an entry. */
static bool read_number(const char *key, nbx_process_name_t process, int timeout_seconds, uint32_t *number)
{
    size_t size = 0;
    uint32_t *bytes = nbx_modex_get(key, process, timeout_seconds, &size);
    const bool is_there = bytes != NULL && size == sizeof *number;
    *number = is_there ? *bytes : NBX_MODEX_ABSENT;
    free(bytes);
    return is_there;
}

uint32_t nbx_modex_get_number(const char *key, nbx_process_name_t process, int timeout_seconds)
{
    uint32_t number = NBX_MODEX_ABSENT;
    if (read_number(key, process, timeout_seconds, &number) && number == NBX_MODEX_ABSENT) {
        read_number(key_for_bytes(key).text, process, timeout_seconds, &number);
    }
    return number;
}

bool nbx_modex_is_direct(void)
{
    return !opal_pmix_collect_all_data;
}

/* A process commits all its keys together, so once Open MPI's own key is there, any of ours are too. */
void nbx_modex_await(nbx_process_name_t process)
{
    if (nbx_modex_is_direct() && nbx_is_in_own_job(process)) {
        size_t size = 0;
        free(nbx_modex_get(NBX_PML_CHOICE_KEY, process, NBX_LATEST_START_SECONDS, &size));
    }
}
