/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers that last as long as their communicator, and that its duplicates do not inherit.
 *
 * An attribute's keyval would keep a session of Open MPI 5 from ever ending. So a note is an empty list of
 * subscribers to an info key of our own, which the communicator releases with its other lists. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/communicator/communicator.h"

#include <string.h>

typedef struct {
    opal_list_t super;
    int value;
} nbx_comm_note_t;

static OBJ_CLASS_INSTANCE(nbx_comm_note_t, opal_list_t, NULL, NULL);

bool nbx_comm_recall(ompi_communicator_t *comm, const char *key, int *value)
{
    void *note = NULL;
    if (opal_hash_table_get_value_ptr(&comm->super.s_subscriber_table, key, strlen(key), &note) !=
        OPAL_SUCCESS) {
        return false;
    }
    *value = ((const nbx_comm_note_t *)note)->value;
    return true;
}

bool nbx_comm_remember(ompi_communicator_t *comm, const char *key, int value)
{
    nbx_comm_note_t *note = OBJ_NEW(nbx_comm_note_t);
    if (note == NULL) {
        return false;
    }
    note->value = value;
    if (opal_hash_table_set_value_ptr(&comm->super.s_subscriber_table, key, strlen(key), note) !=
        OPAL_SUCCESS) {
        OBJ_RELEASE(note);
        return false;
    }
    return true;
}
