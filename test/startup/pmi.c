/* SPDX-License-Identifier: BSD-3-Clause */
/* A PMI-1 library that keeps its values as files in $PMI_STORE, for one host. Open MPI 4.1 encodes values for
 * it as it does under srun --mpi=pmi2. The function with_pmi in commands.sh starts the ranks. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_KEY = 4 };

static int is_initialised;

static int give(int *result, int value)
{
    *result = value;
    return SUCCESS;
}

static int number_in(const char *variable)
{
    const char *value = getenv(variable);
    return value != NULL ? (int)strtol(value, NULL, 10) : 0;
}

static FILE *open_key(const char *key, const char *mode)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("PMI_STORE"), key);
    return fopen(path, mode);
}

/* NOLINTBEGIN(readability-identifier-naming): PMI's names */
int PMI_Init(int *is_spawned)
{
    is_initialised = 1;
    return give(is_spawned, 0);
}

#define CONSTANT(name, value)                                                                                \
    int name(int *result)                                                                                    \
    {                                                                                                        \
        return give(result, value);                                                                          \
    }

CONSTANT(PMI_Initialized, is_initialised)
CONSTANT(PMI_Get_rank, number_in("PMI_RANK"))
CONSTANT(PMI_Get_size, number_in("PMI_SIZE"))
CONSTANT(PMI_Get_universe_size, number_in("PMI_SIZE"))
CONSTANT(PMI_Get_clique_size, number_in("PMI_SIZE"))
CONSTANT(PMI_Get_appnum, 0)
CONSTANT(PMI_KVS_Get_name_length_max, 64)
CONSTANT(PMI_KVS_Get_key_length_max, 64)
CONSTANT(PMI_KVS_Get_value_length_max, 1024)

int PMI_Get_clique_ranks(int *ranks, int count)
{
    for (int rank = 0; rank < count; ++rank) {
        ranks[rank] = rank;
    }
    return SUCCESS;
}

int PMI_KVS_Get_my_name(char *name, int capacity)
{
    snprintf(name, (size_t)capacity, "store");
    return SUCCESS;
}

int PMI_KVS_Put(const char *store, const char *key, const char *value)
{
    (void)store;
    FILE *file = open_key(key, "w");
    fputs(value, file);
    return fclose(file);
}

int PMI_KVS_Commit(const char *store)
{
    (void)store;
    return SUCCESS;
}

int PMI_KVS_Get(const char *store, const char *key, char *value, int capacity)
{
    (void)store;
    FILE *file = open_key(key, "r");
    if (file == NULL) {
        return INVALID_KEY;
    }
    value[fread(value, 1, (size_t)capacity - 1, file)] = '\0';
    return fclose(file);
}

int PMI_Barrier(void)
{
    static int barriers;
    char key[64];
    char value[1];
    snprintf(key, sizeof key, "barrier.%d.%d", ++barriers, number_in("PMI_RANK"));
    PMI_KVS_Put("", key, "");
    for (int rank = 0; rank < number_in("PMI_SIZE"); ++rank) {
        snprintf(key, sizeof key, "barrier.%d.%d", barriers, rank);
        while (PMI_KVS_Get("", key, value, sizeof value) != SUCCESS) {
            usleep(1000);
        }
    }
    return SUCCESS;
}

int PMI_Abort(int status, const char *message)
{
    (void)message;
    _exit(status != 0 ? status : 1);
}

int PMI_Finalize(void)
{
    return SUCCESS;
}
/* NOLINTEND(readability-identifier-naming) */
