/* SPDX-License-Identifier: BSD-3-Clause */
/* Says where a small and a large block from MPI_Alloc_mem lie, and whether nbx has started UCX for them. */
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

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int threads = thread_count();
    char *small = NULL;
    char *large = NULL;
    MPI_Alloc_mem(100, MPI_INFO_NULL, &small);
    MPI_Alloc_mem(8 << 20, MPI_INFO_NULL, &large);
    snprintf(small, 100, "small: %s large: %s UCX: %s", kind_of(small), kind_of(large),
             thread_count() == threads ? "off" : "on");
    MPI_Free_mem(large);
    MPI_Finalize();
    puts(small); /* as malloc's memory can be */
    return 0;
}
