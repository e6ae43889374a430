/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers that last as long as their communicator. Each is an attribute that duplicates do not inherit. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/attribute/attribute.h"
#include "ompi/communicator/communicator.h"

#include <pthread.h>

static int keyvals[NBX_NOTE_COUNT] = {MPI_KEYVAL_INVALID, MPI_KEYVAL_INVALID, MPI_KEYVAL_INVALID,
                                      MPI_KEYVAL_INVALID};
static pthread_mutex_t keys_lock = PTHREAD_MUTEX_INITIALIZER;

int nbx_create_comm_keyval(MPI_Comm_delete_attr_function *on_delete)
{
    /* The cast is for Open MPI 4.1, which passes the copy function one more argument. */
    const ompi_attribute_fn_ptr_union_t on_dup = {.attr_communicator_copy_fn = (void *)MPI_COMM_NULL_COPY_FN};
    const ompi_attribute_fn_ptr_union_t on_free = {.attr_communicator_delete_fn = on_delete};
    int keyval = MPI_KEYVAL_INVALID;
    const int error = ompi_attr_create_keyval(COMM_ATTR, on_dup, on_free, &keyval, NULL, 0, NULL);
    return error == OMPI_SUCCESS ? keyval : MPI_KEYVAL_INVALID;
}

/* A keyval is made at first use, since Open MPI 4.1 has no attributes at osc_init. */
static int keyval_for(nbx_note_t note)
{
    pthread_mutex_lock(&keys_lock);
    if (keyvals[note] == MPI_KEYVAL_INVALID) {
        keyvals[note] = nbx_create_comm_keyval(MPI_COMM_NULL_DELETE_FN);
    }
    const int keyval = keyvals[note];
    pthread_mutex_unlock(&keys_lock);
    return keyval;
}

bool nbx_comm_recall(ompi_communicator_t *comm, nbx_note_t note, int *value)
{
    MPI_Aint stored = 0;
    int found = 0;
    ompi_attr_get_aint(comm->c_keyhash, keyval_for(note), &stored, &found);
    *value = (int)stored;
    return found != 0;
}

bool nbx_comm_remember(ompi_communicator_t *comm, nbx_note_t note, int value)
{
    const int keyval = keyval_for(note);
    return ompi_attr_set_aint(COMM_ATTR, comm, &comm->c_keyhash, keyval, value, false) == OMPI_SUCCESS;
}

/* Since Open MPI 5, a keyval that is not freed keeps part of the library from being finalised. */
void nbx_comm_notes_finalize(void)
{
    for (int *keyval = keyvals; keyval != keyvals + NBX_NOTE_COUNT; ++keyval) {
        if (*keyval != MPI_KEYVAL_INVALID) {
            ompi_attr_free_keyval(COMM_ATTR, keyval, false);
        }
    }
}
