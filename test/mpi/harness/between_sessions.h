/* A barrier for processes on one host that have ended their last session and will start another. It can use
 * neither MPI nor PMIx, so it uses files in the job's own TMPDIR.
 *
 * A PMIx 5 server drops a process from any fence that is open when that process disconnects. So a job hangs,
 * with or without nbx, if one rank's MPI_Session_init overtakes another's MPI_Session_finalize. */
#pragma once

/* NOLINTBEGIN(modernize-*): C programs include this too */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static inline long number_from_launcher(const char *variable)
{
    const char *text = getenv(variable);
    return text != NULL ? strtol(text, NULL, 10) : 1;
}

/* Each process adds a byte to a file for each session that it has ended. */
static inline void await_others_between_sessions(void)
{
    static long ended = 0;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/ended-%s", getenv("TMPDIR"), getenv("PMIX_NAMESPACE"));
    const int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (write(file, ".", 1) != 1) {
        perror(path);
        abort();
    }
    ended += number_from_launcher("OMPI_COMM_WORLD_SIZE");
    for (struct stat status; fstat(file, &status) == 0 && status.st_size < ended;) {
        usleep(1000);
    }
    close(file);
}
/* NOLINTEND(modernize-*) */
