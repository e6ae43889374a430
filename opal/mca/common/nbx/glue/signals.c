/* SPDX-License-Identifier: BSD-3-Clause */
#include "opal/mca/common/nbx/glue/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>

#include <ucs/debug/debug.h>

static bool are_noted;
static void (*handlers[NSIG])(int);
static stack_t signal_stack;

static void (*handler_of(int number))(int)
{
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    return action.sa_handler;
}

void nbx_note_signal_handlers(void)
{
    for (int number = 1; number < NSIG; ++number) {
        handlers[number] = handler_of(number);
    }
    are_noted = sigaltstack(NULL, &signal_stack) == 0;
}

/* This library depends on libucs, so this constructor runs after UCX has installed its handlers. They stay if
 * the user has asked for UCX's backtraces. */
__attribute__((constructor)) static void restore_signal_handlers(void)
{
    const char *handling = getenv("UCX_HANDLE_ERRORS");
    if (!are_noted || (handling != NULL && handling[0] != '\0' && strcasecmp(handling, "none") != 0)) {
        return;
    }
    for (int number = 1; number < NSIG; ++number) {
        if (handler_of(number) != handlers[number]) {
            ucs_debug_disable_signal(number);
        }
    }
    sigaltstack(&signal_stack, NULL);
}
