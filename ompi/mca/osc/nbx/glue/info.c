/* SPDX-License-Identifier: BSD-3-Clause */
/* Info objects, whose interface differs between the series. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "opal/util/info.h"
#include "opal/util/info_subscriber.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#if NBX_HAVE_CSTRINGS
typedef const char *info_text_t;
#define LONGEST_SUBSCRIBED_KEY OPAL_MAX_INFO_KEY
#else
typedef char *info_text_t;
/* Open MPI 4.1 saves a key under a prefix, and refuses to subscribe to one that is too long for that. */
#define LONGEST_SUBSCRIBED_KEY (OPAL_MAX_INFO_KEY - strlen(OPAL_INFO_SAVE_PREFIX))
#endif

bool nbx_info_get(struct opal_info_t *info, const char *key, char *value, size_t capacity)
{
    int found = 0;
    if (info == NULL) {
        return false;
    }
#if NBX_HAVE_CSTRINGS
    opal_cstring_t *text = NULL;
    opal_info_get(info, key, &text, &found);
    if (found) {
        snprintf(value, capacity, "%s", text->string);
        OBJ_RELEASE(text);
    }
#else
    opal_info_get(info, key, (int)capacity - 1, value, &found);
#endif
    return found != 0;
}

/* MPI_Win_set_info reaches a component only through subscriptions. Making them for each window would cost
 * more than all the rest of creating and freeing it, and Open MPI has no call to share them. So nbx
 * subscribes this object once to each key, and puts references to its lists into each window's table.
 * Open MPI releases those with the window. The object itself lasts as long as the process. */
static opal_infosubscriber_t model;
static bool has_model;
static pthread_mutex_t model_lock = PTHREAD_MUTEX_INITIALIZER;

static info_text_t on_set_info(opal_infosubscriber_t *win, info_text_t key, info_text_t wanted)
{
    return win == &model ? NULL : (info_text_t)nbx_window_hint(nbx_window_of((ompi_win_t *)win), key, wanted);
}

static opal_list_t *subscription_to(const char *key)
{
    void *subscription = NULL;
    pthread_mutex_lock(&model_lock);
    if (!has_model) {
        OBJ_CONSTRUCT(&model, opal_infosubscriber_t);
        has_model = true;
    }
    opal_hash_table_t *table = &model.s_subscriber_table;
    if (opal_hash_table_get_value_ptr(table, key, strlen(key), &subscription) != OPAL_SUCCESS) {
        opal_infosubscribe_subscribe(&model, (info_text_t)key, "", on_set_info);
        opal_hash_table_get_value_ptr(table, key, strlen(key), &subscription);
    }
    pthread_mutex_unlock(&model_lock);
    return subscription;
}

static void subscribe(ompi_win_t *win, const char *key)
{
    opal_list_t *subscription = subscription_to(key);
    if (subscription != NULL && opal_hash_table_set_value_ptr(&win->super.s_subscriber_table, key,
                                                              strlen(key), subscription) == OPAL_SUCCESS) {
        OBJ_RETAIN(subscription);
    }
}

void nbx_info_subscribe(ompi_win_t *win)
{
    nbx_window_t *window = nbx_window_of(win);
    const char *key = NULL;
    for (size_t index = 0; (key = nbx_window_hint_key(window, index)) != NULL; ++index) {
        opal_info_set(win->super.s_info, key, nbx_window_hint(window, key, NULL));
        if (strlen(key) <= LONGEST_SUBSCRIBED_KEY) {
            subscribe(win, key);
        }
    }
}
