/* SPDX-License-Identifier: BSD-3-Clause */
/* Preloaded into ranks, this stands between nbx and UCX or the system. It always reports UCX objects that
 * were not released, and hwloc plugins that were loaded for nbx.
 *
 *   FAIL=CALL:N    makes nbx's Nth call to CALL fail; with a + after it, all later ones too
 *   PRETEND=WHAT   old-ucx, other-series, other-layout, other-wire, no-attach, no-pinning or cuda
 *   CENSUS=1       prints at exit how often nbx made each call
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>
#include <uct/api/uct.h>

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_CALLS = 64 };

static struct {
    const char *name;
    int count;
} census[MOST_CALLS];
static pthread_mutex_t census_mutex = PTHREAD_MUTEX_INITIALIZER;
static int live_objects;

static bool pretends(const char *what)
{
    const char *wanted = getenv("PRETEND");
    return wanted != NULL && strcmp(wanted, what) == 0;
}

static bool is_in_nbx(const void *code)
{
    Dl_info place;
    return dladdr(code, &place) != 0 && strstr(place.dli_fname, "_nbx") != NULL;
}

static int count_call(const char *name)
{
    pthread_mutex_lock(&census_mutex);
    size_t index = 0;
    while (census[index].name != NULL && strcmp(census[index].name, name) != 0) {
        ++index;
    }
    census[index].name = name;
    const int count = ++census[index].count;
    pthread_mutex_unlock(&census_mutex);
    return count;
}

static bool must_fail(const char *name, const void *caller)
{
    if (!is_in_nbx(caller)) {
        return false;
    }
    const int number = count_call(name);
    const char *victim = getenv("FAIL");
    const size_t length = strlen(name);
    if (victim == NULL || strncmp(victim, name, length) != 0 || victim[length] != ':') {
        return false;
    }
    char *rest = NULL;
    const long first = strtol(victim + length + 1, &rest, 10);
    if (*rest == '+' ? number < first : number != first) {
        return false;
    }
    errno = EIO;
    return true;
}

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))
#define MUST_FAIL(name) must_fail(#name, __builtin_return_address(0))

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define FALLIBLE(type, name, failure, parameters, arguments)                                                 \
    type name parameters                                                                                     \
    {                                                                                                        \
        return MUST_FAIL(name) ? (failure) : REAL(name) arguments;                                           \
    }

#define MAKER(name, parameters, arguments)                                                                   \
    ucs_status_t name parameters                                                                             \
    {                                                                                                        \
        return note_object(MUST_FAIL(name) ? UCS_ERR_IO_ERROR : REAL(name) arguments);                       \
    }

#define RELEASER(name, type)                                                                                 \
    void name(type object)                                                                                   \
    {                                                                                                        \
        --live_objects;                                                                                      \
        REAL(name)(object);                                                                                  \
    }

static ucs_status_t note_object(ucs_status_t status)
{
    live_objects += status == UCS_OK;
    return status;
}

MAKER(ucp_config_read, (const char *a, const char *b, ucp_config_t **c), (a, b, c))
MAKER(ucp_init_version,
      (unsigned a, unsigned b, const ucp_params_t *c, const ucp_config_t *d, ucp_context_h *e),
      (a, b, c, d, e))
MAKER(ucp_worker_create, (ucp_context_h a, const ucp_worker_params_t *b, ucp_worker_h *c), (a, b, c))
RELEASER(ucp_config_release, ucp_config_t *)
RELEASER(ucp_cleanup, ucp_context_h)
RELEASER(ucp_worker_destroy, ucp_worker_h)

FALLIBLE(ucs_status_t, ucp_config_modify, UCS_ERR_IO_ERROR, (ucp_config_t * a, const char *b, const char *c),
         (a, b, c))
FALLIBLE(ucs_status_t, ucp_worker_set_am_recv_handler, UCS_ERR_IO_ERROR,
         (ucp_worker_h a, const ucp_am_handler_param_t *b), (a, b))
FALLIBLE(ucs_status_t, ucp_worker_query, UCS_ERR_IO_ERROR, (ucp_worker_h a, ucp_worker_attr_t *b), (a, b))
FALLIBLE(ucs_status_t, ucp_worker_get_efd, UCS_ERR_IO_ERROR, (ucp_worker_h a, int *b), (a, b))
FALLIBLE(ucs_status_t, ucp_ep_create, UCS_ERR_IO_ERROR,
         (ucp_worker_h a, const ucp_ep_params_t *b, ucp_ep_h *c), (a, b, c))
FALLIBLE(ucs_status_t, ucp_rkey_pack, UCS_ERR_IO_ERROR, (ucp_context_h a, ucp_mem_h b, void **c, size_t *d),
         (a, b, c, d))
FALLIBLE(ucs_status_t, uct_query_components, UCS_ERR_IO_ERROR, (uct_component_h * *a, unsigned *b), (a, b))
FALLIBLE(ucs_status_t, uct_component_query, UCS_ERR_IO_ERROR, (uct_component_h a, uct_component_attr_t *b),
         (a, b))
FALLIBLE(ucs_status_t, uct_md_open, UCS_ERR_IO_ERROR,
         (uct_component_h a, const char *b, const uct_md_config_t *c, uct_md_h *d), (a, b, c, d))
FALLIBLE(FILE *, open_memstream, NULL, (char **a, size_t *b), (a, b))
FALLIBLE(int, memfd_create, -1, (const char *a, unsigned b), (a, b))
FALLIBLE(int, fchmod, -1, (int a, mode_t b), (a, b))
FALLIBLE(int, ftruncate, -1, (int a, off_t b), (a, b))
FALLIBLE(void *, mmap, MAP_FAILED, (void *a, size_t b, int c, int d, int e, off_t f), (a, b, c, d, e, f))
FALLIBLE(int, socket, -1, (int a, int b, int c), (a, b, c))
FALLIBLE(int, getentropy, -1, (void *a, size_t b), (a, b))
FALLIBLE(int, setenv, -1, (const char *a, const char *b, int c), (a, b, c))
FALLIBLE(int, putenv, -1, (char *a), (a))
FALLIBLE(int, unsetenv, -1, (const char *a), (a))
FALLIBLE(int, stat, -1, (const char *a, struct stat *b), (a, b))
FALLIBLE(int, fstat, -1, (int a, struct stat *b), (a, b))
FALLIBLE(int, statvfs, -1, (const char *a, struct statvfs *b), (a, b))
FALLIBLE(int, sysinfo, -1, (struct sysinfo * a), (a))
FALLIBLE(ssize_t, readlink, -1, (const char *a, char *b, size_t c), (a, b, c))
FALLIBLE(int, pthread_create, EAGAIN, (pthread_t * a, const pthread_attr_t *b, void *(*c)(void *), void *d),
         (a, b, c, d))

/* The data path. */
#define STARTER(name, parameters, arguments)                                                                 \
    FALLIBLE(ucs_status_ptr_t, name, UCS_STATUS_PTR(UCS_ERR_IO_ERROR), parameters, arguments)

/* NOLINTBEGIN(performance-no-int-to-ptr) */
STARTER(ucp_put_nbx,
        (ucp_ep_h a, const void *b, size_t c, uint64_t d, ucp_rkey_h e, const ucp_request_param_t *f),
        (a, b, c, d, e, f))
STARTER(ucp_get_nbx, (ucp_ep_h a, void *b, size_t c, uint64_t d, ucp_rkey_h e, const ucp_request_param_t *f),
        (a, b, c, d, e, f))
STARTER(ucp_atomic_op_nbx,
        (ucp_ep_h a, ucp_atomic_op_t b, const void *c, size_t d, uint64_t e, ucp_rkey_h f,
         const ucp_request_param_t *g),
        (a, b, c, d, e, f, g))
STARTER(ucp_ep_flush_nbx, (ucp_ep_h a, const ucp_request_param_t *b), (a, b))
STARTER(ucp_am_send_nbx,
        (ucp_ep_h a, unsigned b, const void *c, size_t d, const void *e, size_t f,
         const ucp_request_param_t *g),
        (a, b, c, d, e, f, g))
STARTER(ucp_am_recv_data_nbx, (ucp_worker_h a, void *b, void *c, size_t d, const ucp_request_param_t *e),
        (a, b, c, d, e))
/* NOLINTEND(performance-no-int-to-ptr) */
FALLIBLE(ucs_status_t, ucp_ep_rkey_unpack, UCS_ERR_IO_ERROR, (ucp_ep_h a, const void *b, ucp_rkey_h *c),
         (a, b, c))

int setsockopt(int socket, int level, int option, const void *value, socklen_t size)
{
    Dl_info caller;
    if (level == SOL_SOCKET && option == SO_KEEPALIVE && dladdr(__builtin_return_address(0), &caller) != 0 &&
        strstr(caller.dli_fname, "/libuc") != NULL) {
        count_call("ucx_keepalive");
    }
    return REAL(setsockopt)(socket, level, option, value, size);
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = (flags & (O_CREAT | O_TMPFILE)) != 0 ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return MUST_FAIL(open) ? -1 : REAL(open)(path, flags, mode);
}

ucs_status_t ucp_mem_map(ucp_context_h context, const ucp_mem_map_params_t *parameters, ucp_mem_h *memory)
{
    if (pretends("no-pinning")) {
        __typeof__(&ucs_log_dispatch) log = dlsym(RTLD_DEFAULT, "ucs_log_dispatch");
        ucs_log_component_config_t component = {.log_level = UCS_LOG_LEVEL_WARN};
        log("", 0, "", UCS_LOG_LEVEL_ERROR, &component, "ibv_reg_mr() failed: Cannot allocate memory");
        return UCS_ERR_IO_ERROR;
    }
    return note_object(MUST_FAIL(ucp_mem_map) ? UCS_ERR_IO_ERROR
                                              : REAL(ucp_mem_map)(context, parameters, memory));
}

ucs_status_t ucp_mem_unmap(ucp_context_h context, ucp_mem_h memory)
{
    --live_objects;
    return REAL(ucp_mem_unmap)(context, memory);
}

ucs_status_t uct_cm_open(uct_component_h component, uct_worker_h worker, const uct_cm_config_t *config,
                         uct_cm_h *manager)
{
    fputs("saboteur: a connection manager was opened\n", stderr);
    return REAL(uct_cm_open)(component, worker, config, manager);
}

void ucp_get_version(unsigned *major, unsigned *minor, unsigned *release)
{
    REAL(ucp_get_version)(major, minor, release);
    if (pretends("old-ucx")) {
        *minor = 10;
        *release = 0;
    }
}

/* Like a seccomp profile or AppArmor, this passes UCX's own test, which is on its own process. */
#define ATTACHER(name)                                                                                       \
    ssize_t name(pid_t pid, const struct iovec *a, unsigned long b, const struct iovec *c, unsigned long d,  \
                 unsigned long e)                                                                            \
    {                                                                                                        \
        if (MUST_FAIL(name) || (pretends("no-attach") && pid != getpid())) {                                 \
            errno = EPERM;                                                                                   \
            return -1;                                                                                       \
        }                                                                                                    \
        return REAL(name)(pid, a, b, c, d, e);                                                               \
    }

ATTACHER(process_vm_readv)
ATTACHER(process_vm_writev)
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */

/* Such a rank differs from the others in their eyes, and they differ from it in its own. */
static uint32_t altered(const char *key, uint32_t value)
{
    return pretends("other-wire") && strcmp(key, "osc.nbx") == 0 ? 1000 : value;
}

bool nbx_modex_put_number(const char *key, uint32_t value)
{
    return REAL(nbx_modex_put_number)(key, altered(key, value));
}

uint32_t nbx_modex_get_number(const char *key, uint64_t process, int timeout_seconds)
{
    return altered(key, REAL(nbx_modex_get_number)(key, process, timeout_seconds));
}

/* Takes the place of Open MPI's own. */
char opal_version_string[64];

__attribute__((constructor)) static void disguise_open_mpi(void)
{
    const char *real = dlsym(RTLD_NEXT, "opal_version_string");
    snprintf(opal_version_string, sizeof opal_version_string, "%s",
             pretends("other-series") || real == NULL ? "3.1.6" : real);
    struct {
        void *name, *parent, *constructor, *destructor;
        int initialised, depth;
        void *constructors, *destructors;
        size_t size;
    } *class = dlsym(RTLD_DEFAULT, "ompi_win_t_class");
    if (class != NULL && pretends("other-layout")) {
        class->size += 8;
    }
}

/* Both components call this before they look for CUDA, and after Open MPI has checked its own parameter. */
void nbx_guard_against_shmem(void)
{
    if (pretends("cuda")) {
        *(bool *)dlsym(RTLD_DEFAULT, "opal_cuda_support") = true;
    }
    REAL(nbx_guard_against_shmem)();
}

static int count_plugin(struct dl_phdr_info *library, size_t size, void *count)
{
    (void)size;
    *(int *)count += strstr(library->dlpi_name, "/hwloc_") != NULL;
    return 0;
}

int hwloc_topology_init(void **topology)
{
    if (MUST_FAIL(hwloc_topology_init)) {
        return -1;
    }
    int before = 0, after = 0;
    dl_iterate_phdr(count_plugin, &before);
    const int error = REAL(hwloc_topology_init)(topology);
    dl_iterate_phdr(count_plugin, &after);
    if (after != before && is_in_nbx(__builtin_return_address(0))) {
        fputs("saboteur: nbx loaded a plugin of hwloc\n", stderr);
    }
    return error;
}

FALLIBLE(int, hwloc_topology_load, -1, (void *topology), (topology))

__attribute__((destructor)) static void report(void)
{
    if (live_objects != 0) {
        fprintf(stderr, "saboteur: %d objects of UCX were not released\n", live_objects);
    }
    for (size_t index = 0; getenv("CENSUS") != NULL && census[index].name != NULL; ++index) {
        fprintf(stderr, "probe: calls %s %d\n", census[index].name, census[index].count);
    }
}
