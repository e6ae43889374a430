/* SPDX-License-Identifier: BSD-3-Clause */
/* Cards, through the PMIx interface of either Open MPI series. */
#include "opal_config.h"

#if OPAL_MAJOR_VERSION >= 5
#include "opal/mca/pmix/pmix-internal.h"
#else
#include "opal/mca/pmix/pmix.h"
#endif
#include "opal/util/proc.h"

#include "opal/mca/common/nbx/glue/glue.h"

#include <stdlib.h>
#include <string.h>

static opal_process_name_t opal_name_of(nbx_process_name_t process)
{
    return (opal_process_name_t){.jobid = (uint32_t)(process >> 32), .vpid = (uint32_t)process};
}

static void *copy_of(const void *bytes, size_t size)
{
    void *copy = malloc(size);
    return copy != NULL ? memcpy(copy, bytes, size) : NULL;
}

#if OPAL_MAJOR_VERSION >= 5

static bool publish(const char *key, pmix_value_t card)
{
    return PMIx_Put(PMIX_GLOBAL, key, &card) == PMIX_SUCCESS;
}

bool nbx_card_publish(const char *component, uint32_t wire_version)
{
    return publish(component, (pmix_value_t){.type = PMIX_UINT32, .data.uint32 = wire_version});
}

bool nbx_long_card_publish(const char *key, const void *bytes, size_t size)
{
    return publish(key, (pmix_value_t){.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)bytes, size}});
}

static pmix_value_t *fetch(const char *key, nbx_process_name_t process, int patience_seconds)
{
    opal_process_name_t name = opal_name_of(process);
    pmix_proc_t owner;
    OPAL_PMIX_CONVERT_NAME(&owner, &name);
    pmix_info_t how;
    if (patience_seconds > 0) {
        PMIX_INFO_LOAD(&how, PMIX_TIMEOUT, &patience_seconds, PMIX_INT);
    } else {
        PMIX_INFO_LOAD(&how, PMIX_IMMEDIATE, NULL, PMIX_BOOL);
    }
    pmix_value_t *card = NULL;
    const pmix_status_t status = PMIx_Get(&owner, key, &how, 1, &card);
    PMIX_INFO_DESTRUCT(&how);
    return status == PMIX_SUCCESS ? card : NULL;
}

uint32_t nbx_card_read(const char *component, nbx_process_name_t process, int patience_seconds)
{
    pmix_value_t *card = fetch(component, process, patience_seconds);
    if (card == NULL) {
        return NBX_NO_CARD;
    }
    const uint32_t wire_version = card->type == PMIX_UINT32 ? card->data.uint32 : NBX_NO_CARD;
    PMIX_VALUE_RELEASE(card);
    return wire_version;
}

void *nbx_long_card_read(const char *key, nbx_process_name_t process, int patience_seconds, size_t *size)
{
    pmix_value_t *card = fetch(key, process, patience_seconds);
    if (card == NULL) {
        return NULL;
    }
    void *bytes =
        card->type == PMIX_BYTE_OBJECT ? copy_of(card->data.bo.bytes, *size = card->data.bo.size) : NULL;
    PMIX_VALUE_RELEASE(card);
    return bytes;
}

#else

/* Takes over the card. */
static bool publish(const char *key, opal_value_t *card)
{
    card->key = strdup(key);
    const int status = opal_pmix.put(OPAL_PMIX_GLOBAL, card);
    OBJ_RELEASE(card);
    return status == OPAL_SUCCESS;
}

bool nbx_card_publish(const char *component, uint32_t wire_version)
{
    opal_value_t *card = OBJ_NEW(opal_value_t);
    card->type = OPAL_UINT32;
    card->data.uint32 = wire_version;
    return publish(component, card);
}

bool nbx_long_card_publish(const char *key, const void *bytes, size_t size)
{
    opal_value_t *card = OBJ_NEW(opal_value_t);
    card->type = OPAL_BYTE_OBJECT;
    card->data.bo = (opal_byte_object_t){.size = (int32_t)size, .bytes = copy_of(bytes, size)};
    return publish(key, card);
}

static opal_value_t *directive(int patience_seconds)
{
    opal_value_t *how = OBJ_NEW(opal_value_t);
    if (patience_seconds > 0) {
        how->key = strdup(OPAL_PMIX_TIMEOUT);
        how->type = OPAL_INT;
        how->data.integer = patience_seconds;
    } else {
        how->key = strdup(OPAL_PMIX_IMMEDIATE);
        how->type = OPAL_BOOL;
        how->data.flag = true;
    }
    return how;
}

static opal_value_t *fetch(const char *key, nbx_process_name_t process, int patience_seconds)
{
    const opal_process_name_t owner = opal_name_of(process);
    opal_list_t directives;
    OBJ_CONSTRUCT(&directives, opal_list_t);
    opal_list_append(&directives, &directive(patience_seconds)->super);
    opal_value_t *card = NULL;
    const int status = opal_pmix.get(&owner, key, &directives, &card);
    OPAL_LIST_DESTRUCT(&directives);
    return status == OPAL_SUCCESS ? card : NULL;
}

uint32_t nbx_card_read(const char *component, nbx_process_name_t process, int patience_seconds)
{
    opal_value_t *card = fetch(component, process, patience_seconds);
    if (card == NULL) {
        return NBX_NO_CARD;
    }
    const uint32_t wire_version = card->type == OPAL_UINT32 ? card->data.uint32 : NBX_NO_CARD;
    OBJ_RELEASE(card);
    return wire_version;
}

void *nbx_long_card_read(const char *key, nbx_process_name_t process, int patience_seconds, size_t *size)
{
    opal_value_t *card = fetch(key, process, patience_seconds);
    if (card == NULL) {
        return NULL;
    }
    void *bytes = card->type == OPAL_BYTE_OBJECT
                      ? copy_of(card->data.bo.bytes, *size = (size_t)card->data.bo.size)
                      : NULL;
    OBJ_RELEASE(card);
    return bytes;
}

#endif
