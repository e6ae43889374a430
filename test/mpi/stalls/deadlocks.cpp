// deadlocks NAME: three ranks that really deadlock, for the script `stalls/run` to read the reports of.
#include "harness/cell.hpp"
#include "harness/epoch.hpp"

#include <functional>
#include <map>

namespace nbx::test {
namespace {

void lock_and_use(const Window &window, int type, int rank)
{
    MPI_Win_lock(type, rank, 0, window.get());
    Cell{window, rank}.put(1);
}

void crossed_locks(const Window &window)
{
    const bool takes_part = window.rank() != 2;
    if (takes_part) {
        lock_and_use(window, MPI_LOCK_EXCLUSIVE, window.rank());
    }
    window.barrier();
    if (takes_part) {
        lock_and_use(window, window.rank() == 0 ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 1 - window.rank());
    }
}

void missing_post(const Window &window)
{
    if (window.rank() == 0) {
        const int value = 1;
        MPI_Win_start(Group{window.comm(), {2}}.get(), 0, window.get());
        MPI_Put(&value, 1, MPI_INT, 2, window.at(2), 1, MPI_INT, window.get());
        MPI_Win_complete(window.get());
        await_notice(2, window.comm());
    }
}

void missing_complete(const Window &window)
{
    if (window.rank() == 0) {
        MPI_Win_post(Group{window.comm(), {1, 2}}.get(), 0, window.get());
        MPI_Win_wait(window.get());
    } else if (window.rank() == 1) {
        const Epoch epoch{window, Sync::pscw, {0}, {}};
    }
}

void missing_fence(const Window &window)
{
    if (window.rank() != 2) {
        MPI_Win_fence(0, window.get());
    }
}

void lock_held_at_finalize(const Window &window)
{
    if (window.rank() == 2) {
        lock_and_use(window, MPI_LOCK_SHARED, 1);
        notify(0, window.comm());
    } else if (window.rank() == 0) {
        await_notice(2, window.comm());
        lock_and_use(window, MPI_LOCK_EXCLUSIVE, 1);
    }
}

void request_behind_a_lock(const Window &window)
{
    if (window.rank() == 2) {
        lock_and_use(window, MPI_LOCK_EXCLUSIVE, 2);
        notify(0, window.comm());
    } else if (window.rank() == 0) {
        await_notice(2, window.comm());
        int old = 0;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Win_lock(MPI_LOCK_SHARED, 2, 0, window.get());
        MPI_Rget_accumulate(nullptr, 0, MPI_INT, &old, 1, MPI_INT, 2, window.at(2), 1, MPI_INT, MPI_NO_OP,
                            window.get(), &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

const std::map<std::string, std::function<void(const Window &)>> deadlocks{
    {"crossed-locks", crossed_locks},
    {"missing-post", missing_post},
    {"missing-complete", missing_complete},
    {"missing-fence", missing_fence},
    {"lock-held-at-finalize", lock_held_at_finalize},
    {"request-behind-a-lock", request_behind_a_lock},
};

} // namespace
} // namespace nbx::test

int main(int argc, char **argv)
{
    using namespace nbx::test;
    MPI_Init(&argc, &argv);
    static const Window *const never_freed = new Window{Flavour::create, sizeof(int)};
    MPI_Win_set_name(never_freed->get(), "grid");
    deadlocks.at(argv[1])(*never_freed);
    MPI_Finalize();
}
