/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers that last as long as their communicator. Each is an attribute that duplicates do not inherit. */
#include "ompi/mca/osc/nbx/glue/module.h"

#include "ompi/attribute/attribute.h"
#include "ompi/communicator/communicator.h"

#include <pthread.h>
#include <string.h>

enum { MAX_KEYS = 2 };
static const char *keys[MAX_KEYS];
static int keyvals[MAX_KEYS];
static size_t key_count;
static pthread_mutex_t keys_lock = PTHREAD_MUTEX_INITIALIZER;

/* `key` is a literal. Its keyval is made at first use, since Open MPI 4.1 has no attributes at osc_init. */
static int keyval_for(const char *key)
{
    /* The cast is for Open MPI 4.1, which passes the copy function one more argument. */
    const ompi_attribute_fn_ptr_union_t on_dup = {.attr_communicator_copy_fn = (void *)MPI_COMM_NULL_COPY_FN};
    const ompi_attribute_fn_ptr_union_t on_free = {.attr_communicator_delete_fn = MPI_COMM_NULL_DELETE_FN};
    size_t index = 0;
    pthread_mutex_lock(&keys_lock);
    while (index < key_count && strcmp(keys[index], key) != 0) {
        ++index;
    }
    if (index == key_count && index < MAX_KEYS &&
        ompi_attr_create_keyval(COMM_ATTR, on_dup, on_free, &keyvals[index], NULL, 0, NULL) == OMPI_SUCCESS) {
        keys[key_count++] = key;
    }
    const int keyval = index < key_count ? keyvals[index] : MPI_KEYVAL_INVALID;
    pthread_mutex_unlock(&keys_lock);
    return keyval;
}

bool nbx_comm_recall(ompi_communicator_t *comm, const char *key, int *value)
{
    MPI_Aint note = 0;
    int found = 0;
    ompi_attr_get_aint(comm->c_keyhash, keyval_for(key), &note, &found);
    *value = (int)note;
    return found != 0;
}

bool nbx_comm_remember(ompi_communicator_t *comm, const char *key, int value)
{
    const int keyval = keyval_for(key);
    return ompi_attr_set_aint(COMM_ATTR, comm, &comm->c_keyhash, keyval, value, false) == OMPI_SUCCESS;
}

/* Since Open MPI 5, a keyval that is not freed keeps part of the library from being finalised. */
void nbx_comm_notes_finalize(void)
{
    while (key_count > 0) {
        ompi_attr_free_keyval(COMM_ATTR, &keyvals[--key_count], false);
    }
}
