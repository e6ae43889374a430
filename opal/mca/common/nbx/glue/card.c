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

#include <string.h>

static opal_process_name_t opal_name_of(nbx_process_name_t process)
{
    return (opal_process_name_t){.jobid = (uint32_t)(process >> 32), .vpid = (uint32_t)process};
}

#if OPAL_MAJOR_VERSION >= 5

bool nbx_card_publish(const char *component, uint32_t wire_version)
{
    pmix_value_t card = {.type = PMIX_UINT32, .data.uint32 = wire_version};
    return PMIx_Put(PMIX_GLOBAL, component, &card) == PMIX_SUCCESS;
}

uint32_t nbx_card_read(const char *component, nbx_process_name_t process, int patience_seconds)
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
    const pmix_status_t status = PMIx_Get(&owner, component, &how, 1, &card);
    PMIX_INFO_DESTRUCT(&how);
    if (status != PMIX_SUCCESS || card == NULL) {
        return NBX_NO_CARD;
    }
    const uint32_t wire_version = card->type == PMIX_UINT32 ? card->data.uint32 : NBX_NO_CARD;
    PMIX_VALUE_RELEASE(card);
    return wire_version;
}

#else

bool nbx_card_publish(const char *component, uint32_t wire_version)
{
    opal_value_t *card = OBJ_NEW(opal_value_t);
    card->key = strdup(component);
    card->type = OPAL_UINT32;
    card->data.uint32 = wire_version;
    const int status = opal_pmix.put(OPAL_PMIX_GLOBAL, card);
    OBJ_RELEASE(card);
    return status == OPAL_SUCCESS;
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

uint32_t nbx_card_read(const char *component, nbx_process_name_t process, int patience_seconds)
{
    const opal_process_name_t owner = opal_name_of(process);
    opal_list_t directives;
    OBJ_CONSTRUCT(&directives, opal_list_t);
    opal_list_append(&directives, &directive(patience_seconds)->super);
    opal_value_t *card = NULL;
    const int status = opal_pmix.get(&owner, component, &directives, &card);
    OPAL_LIST_DESTRUCT(&directives);
    if (status != OPAL_SUCCESS || card == NULL) {
        return NBX_NO_CARD;
    }
    const uint32_t wire_version = card->type == OPAL_UINT32 ? card->data.uint32 : NBX_NO_CARD;
    OBJ_RELEASE(card);
    return wire_version;
}

#endif
