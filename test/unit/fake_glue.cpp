// SPDX-License-Identifier: BSD-3-Clause
// What the core asks of Open MPI, for tests that run without it.
#include "ompi/mca/osc/nbx/glue/services.h"
#include "opal/mca/common/nbx/glue/services.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

void nbx_print(const char *line)
{
    std::puts(line);
}

void nbx_progress_all(void) {}

void nbx_request_complete(nbx_completion_t * /*completion*/) {}

bool nbx_ranks_outnumber_cores(void)
{
    return false;
}

bool nbx_thread_multiple(void)
{
    return false;
}

const char *nbx_window_name(const ompi_win_t * /*win*/)
{
    return "";
}

const char *nbx_host_name(void)
{
    return "";
}

bool nbx_info_get(opal_info_t * /*info*/, const char * /*key*/, char * /*value*/, size_t /*capacity*/)
{
    return false;
}

bool nbx_has_accelerator(void)
{
    return false;
}

bool nbx_is_device_memory(const void * /*address*/)
{
    return false;
}

bool nbx_device_copy(void *to, const void *from, size_t bytes)
{
    std::memmove(to, from, bytes);
    return true;
}

bool nbx_window_errors_are_fatal(const ompi_win_t * /*win*/)
{
    return false;
}

bool nbx_is_finalizing(void)
{
    return false;
}

void nbx_end_job(void)
{
    std::abort();
}
