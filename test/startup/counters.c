/* SPDX-License-Identifier: BSD-3-Clause */
/* counters [sessions]: prints every osc_nbx performance variable in the form of the report line, before the
 * first window and after finalize. With "sessions", it makes one window in each of two sessions. */
#include <mpi.h>

#include <stdio.h>
#include <string.h>

enum { MOST = 64, NAME_SIZE = 128 };

static const char prefix[] = "osc_nbx_";
static MPI_T_pvar_session tool;
static MPI_T_pvar_handle handles[MOST];
static char names[MOST][NAME_SIZE];
static int found;

static void find_counters(void)
{
    int count = 0;
    MPI_T_pvar_session_create(&tool);
    MPI_T_pvar_get_num(&count);
    for (int index = 0; index < count && found < MOST; ++index) {
        int size = NAME_SIZE, kind = 0, bind = 0, readonly = 0, continuous = 0, unused = 0;
        MPI_Datatype type = MPI_DATATYPE_NULL;
        if (MPI_T_pvar_get_info(index, names[found], &size, &unused, &kind, &type, NULL, NULL, NULL, &bind,
                                &readonly, &continuous, &unused) == MPI_SUCCESS &&
            strncmp(names[found], prefix, strlen(prefix)) == 0 && kind == MPI_T_PVAR_CLASS_COUNTER &&
            type == MPI_UNSIGNED_LONG_LONG && bind == MPI_T_BIND_NO_OBJECT && readonly && continuous) {
            MPI_T_pvar_handle_alloc(tool, index, NULL, &handles[found++], &unused);
        }
    }
}

static void show(const char *when)
{
    printf("probe: %s:", when);
    for (int index = 0; index < found; ++index) {
        unsigned long long value = ~0ULL;
        MPI_T_pvar_read(tool, handles[index], &value);
        printf(" %s=%llu", names[index] + strlen(prefix), value);
    }
    puts("");
}

static void put_once(MPI_Comm comm)
{
    MPI_Win window = MPI_WIN_NULL;
    void *base = NULL;
    MPI_Win_allocate(sizeof found, 1, MPI_INFO_NULL, comm, &base, &window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(&found, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void put_in_session(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Session session = MPI_SESSION_NULL;
    MPI_Group group = MPI_GROUP_NULL;
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "counters", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    put_once(comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
#endif
}

int main(int argc, char **argv)
{
    /* Open MPI 5.0 cannot start a second session if MPI_T was in use during the first. */
    if (argc > 1) {
        put_in_session();
    }
    int provided = 0;
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    find_counters();
    show("before");
    if (argc > 1) {
        put_in_session();
    } else {
        MPI_Init(&argc, &argv);
        put_once(MPI_COMM_WORLD);
        MPI_Finalize();
    }
    show("after");
    /* No MPI_T_finalize: after MPI_Finalize it crashes Open MPI 4.1, with or without nbx. */
    puts("done");
    return 0;
}
