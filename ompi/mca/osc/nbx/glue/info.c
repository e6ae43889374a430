/* SPDX-License-Identifier: BSD-3-Clause */
/* Info objects, whose interface differs between the series. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "opal/util/info.h"
#include "opal/util/info_subscriber.h"

#include <stdio.h>
#include <string.h>

#if OMPI_MAJOR_VERSION >= 5
typedef const char *info_text_t;
#define LONGEST_SUBSCRIBED_KEY OPAL_MAX_INFO_KEY
#else
typedef char *info_text_t;
#define LONGEST_SUBSCRIBED_KEY (OPAL_MAX_INFO_KEY - strlen(OPAL_INFO_SAVE_PREFIX))
#endif

bool nbx_info_get(struct opal_info_t *info, const char *key, char *value, size_t capacity)
{
    int found = 0;
    if (info == NULL) {
        return false;
    }
#if OMPI_MAJOR_VERSION >= 5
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

static info_text_t on_set_info(opal_infosubscriber_t *win, info_text_t key, info_text_t wanted)
{
    return (info_text_t)nbx_window_hint(nbx_window_of((ompi_win_t *)win), key, wanted);
}

void nbx_info_subscribe(ompi_win_t *win)
{
    nbx_window_t *window = nbx_window_of(win);
    const bool has_users_values = !opal_list_is_empty(&win->super.s_info->super);
    const char *key = NULL;
    for (size_t index = 0; (key = nbx_window_hint_key(window, index)) != NULL; ++index) {
        const char *value = nbx_window_hint(window, key, NULL);
        const bool subscribable = strlen(key) <= LONGEST_SUBSCRIBED_KEY;
        if (has_users_values || !subscribable) {
            /* 4.1 would report the value as it was typed, not the one in effect. */
            opal_info_set(win->super.s_info, key, value);
        }
        if (subscribable) {
            opal_infosubscribe_subscribe(&win->super, (info_text_t)key, (info_text_t)value, on_set_info);
        }
    }
}
