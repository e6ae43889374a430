/* SPDX-License-Identifier: BSD-3-Clause */
/* Says where a small and a large block from MPI_Alloc_mem lie, and whether nbx has started UCX for them. */
#include "../mpi/harness/between_sessions.h"

#include <dirent.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *kind_of(const void *block)
{
    bool is_shared = false;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) != NULL) {
        char *dash = NULL;
        if (strtoull(line, &dash, 16) <= (uintptr_t)block &&
            (uintptr_t)block < strtoull(dash + 1, NULL, 16)) {
            is_shared = strstr(line, "/memfd:nbx") != NULL;
        }
    }
    fclose(maps);
    return is_shared ? "shared" : "private";
}

/* Starting UCX starts threads. */
static int thread_count(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    while (readdir(tasks) != NULL) {
        ++count;
    }
    closedir(tasks);
    return count;
}

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
static void free_in_later_session(void)
{
    MPI_Session session = MPI_SESSION_NULL;
    char *block = NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Alloc_mem(100, MPI_INFO_NULL, &block);
    MPI_Session_finalize(&session);
    await_others_between_sessions();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    const char *kind = kind_of(block);
    MPI_Free_mem(block);
    MPI_Session_finalize(&session);
    printf("freed a %s block\n", kind);
}
#endif

int main(int argc, char **argv)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    if (argc > 1) {
        free_in_later_session();
        return 0;
    }
#endif
    MPI_Init(&argc, &argv);
    const int threads = thread_count();
    char *small = NULL;
    char *large = NULL;
    MPI_Alloc_mem(100, MPI_INFO_NULL, &small);
    MPI_Alloc_mem(8 << 20, MPI_INFO_NULL, &large);
    snprintf(small, 100, "small: %s large: %s UCX: %s", kind_of(small), kind_of(large),
             thread_count() <= threads ? "off" : "on");
    MPI_Free_mem(large);
    MPI_Finalize();
    puts(small); /* as malloc's memory can be */
    return 0;
}
