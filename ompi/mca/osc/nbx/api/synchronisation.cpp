// SPDX-License-Identifier: BSD-3-Clause
// The synchronisation calls.
#include "ompi/mca/osc/nbx/api/core.h"
#include "ompi/mca/osc/nbx/glue/services.h"
#include "ompi/mca/osc/nbx/sync/access_epoch.hpp"
#include "ompi/mca/osc/nbx/sync/active_target.hpp"
#include "ompi/mca/osc/nbx/sync/deferred_unlock.hpp"
#include "ompi/mca/osc/nbx/sync/mapped_lock.hpp"
#include "ompi/mca/osc/nbx/sync/passive_target.hpp"

using namespace nbx::osc;

namespace {

constexpr int no_rank = MPI_PROC_NULL;

// A call that completes operations also completes their requests. `rank` is the one rank that it concerns, if
// its operations stay behind a deferred epoch on that rank.
template <typename Body>
int run(nbx_window_t *handle, const char *call, Body body, int rank = no_rank) noexcept
{
    Window &window = Window::from(handle);
    Completion *finished = nullptr;
    const int error_class = guarded(window.rank(), call, [&] {
        const Call inside{window, call};
        Status deferred = complete_deferred_unless_for(window, rank);
        Status status = body(window);
        finished = window.engine().finished_requests().take();
        return first_failure(std::move(deferred), std::move(status));
    });
    complete_requests(finished);
    return error_class;
}

// For the calls that a program may poll with, which must let others' operations through.
template <typename Body>
int run_and_tick(nbx_window_t *handle, const char *call, Body body, int rank = no_rank) noexcept
{
    const int error_class = run(handle, call, body, rank);
    Window::from(handle).engine().tick();
    return error_class;
}

bool checks(int assertions) noexcept
{
    return (assertions & MPI_MODE_NOCHECK) == 0;
}

template <typename Body>
int run_in_lock_order(nbx_window_t *handle, const char *call, int assertions, Body body,
                      int rank = no_rank) noexcept
{
    Window &window = Window::from(handle);
    const int error_class =
        guarded(window.rank(), call, [&] { return checks(assertions) ? keep_lock_order(call) : Status{}; });
    return error_class == MPI_SUCCESS ? run(handle, call, body, checks(assertions) ? rank : no_rank)
                                      : error_class;
}

[[gnu::always_inline]] inline bool try_enter_for_mapped_lock(Window &window, int rank) noexcept
{
    return window.has_plain_locks() && window.has_rank(rank) && window.worker().try_lock();
}

[[gnu::noinline]] int lock_in_general(nbx_window_t *handle, LockType type, int rank, int assertions) noexcept
{
    const auto body = [=](Window &window) { return lock(window, rank, type, checks(assertions)); };
    return run_in_lock_order(handle, "MPI_Win_lock", assertions, body, rank);
}

[[gnu::noinline]] int wait_for_lock(nbx_window_t *handle, Target &target) noexcept
{
    return run(handle, "MPI_Win_lock", [&](Window &window) { return open_epoch_to(window, target); });
}

[[gnu::noinline]] int unlock_in_general(nbx_window_t *handle, int rank) noexcept
{
    const auto body = [=](Window &window) { return unlock(window, rank); };
    return run_and_tick(handle, "MPI_Win_unlock", body, rank);
}

// On mapped memory, a put is complete at its target once later loads cannot pass its stores. A get is
// complete locally once later accesses cannot pass its loads, which a weakly ordered processor would allow.
void complete_mapped(Window &window, Where where) noexcept
{
    window.counters().add(Counter::flushes);
    if (where == Where::at_target) {
        std::atomic_thread_fence(std::memory_order_seq_cst);
    } else {
        std::atomic_thread_fence(std::memory_order_acquire);
    }
}

[[gnu::noinline]] int flush_in_general(nbx_window_t *handle, const char *call, int rank, Where where) noexcept
{
    return run_and_tick(handle, call, [=](Window &window) {
        // In a dynamic window, some of the regions may be mapped.
        complete_mapped(window, window.is_dynamic() ? where : Where::locally);
        return flush(window, rank, where);
    });
}

[[gnu::always_inline]] inline int flush_one(nbx_window_t *handle, const char *call, int rank,
                                            Where where) noexcept
{
    Window &window = Window::from(handle);
    const Target *target = window.has_rank(rank) ? window.epochs().open_target(rank) : nullptr;
    if (target == nullptr || !target->info.is_mapped() || !window.epochs().is_passive()) {
        return flush_in_general(handle, call, rank, where);
    }
    complete_mapped(window, where);
    if (!window.maps_purely()) [[unlikely]] {
        return run_and_tick(handle, call, [=](Window &same) { return flush(same, rank, where); });
    }
    window.engine().tick();
    return MPI_SUCCESS;
}

[[gnu::noinline]] int flush_every_in_general(nbx_window_t *handle, const char *call, Where where) noexcept
{
    return run_and_tick(handle, call, [=](Window &window) { return flush_all(window, where); });
}

// ARMCI-MPI makes these calls on all of its windows, so most of them find nothing to do.
[[gnu::always_inline]] inline int flush_every(nbx_window_t *handle, const char *call, Where where) noexcept
{
    Window &window = Window::from(handle);
    complete_mapped(window, where);
    if (!window.epochs().is_passive() || window.context().flush_has_work.load(std::memory_order_acquire))
        [[unlikely]] {
        return flush_every_in_general(handle, call, where);
    }
    window.engine().tick();
    return MPI_SUCCESS;
}

} // namespace

int nbx_fence(nbx_window_t *handle, int assertions)
{
    return run(handle, "MPI_Win_fence",
               [=](Window &window) { return fence(window, (assertions & MPI_MODE_NOSUCCEED) == 0); });
}

int nbx_post(nbx_window_t *handle, const int *ranks, size_t count, int assertions)
{
    return run(handle, "MPI_Win_post", [=](Window &window) {
        return post(window, {ranks, count}, checks(assertions));
    });
}

int nbx_start(nbx_window_t *handle, const int *ranks, size_t count, int assertions)
{
    return run(handle, "MPI_Win_start", [=](Window &window) {
        return start(window, {ranks, count}, checks(assertions));
    });
}

int nbx_complete(nbx_window_t *handle)
{
    return run(handle, "MPI_Win_complete", [](Window &window) { return complete(window); });
}

int nbx_wait(nbx_window_t *handle)
{
    return run(handle, "MPI_Win_wait", [](Window &window) { return wait(window); });
}

int nbx_test(nbx_window_t *handle, int *flag)
{
    nbx_progress_all();
    bool ended = false;
    const int error_class = run(handle, "MPI_Win_test", [&](Window &window) { return test(window, ended); });
    *flag = ended ? 1 : 0;
    return error_class;
}

int nbx_lock(nbx_window_t *handle, int lock_type, int rank, int assertions)
{
    const LockType type = lock_type == MPI_LOCK_EXCLUSIVE ? LockType::exclusive : LockType::shared;
    Window &window = Window::from(handle);
    if (!checks(assertions) || !try_enter_for_mapped_lock(window, rank)) {
        return lock_in_general(handle, type, rank, assertions);
    }
    Target *target = try_request_mapped(window, rank, type);
    window.worker().unlock();
    if (target == nullptr) {
        return lock_in_general(handle, type, rank, assertions);
    }
    return window.epochs().open_target(rank) != nullptr ? MPI_SUCCESS : wait_for_lock(handle, *target);
}

int nbx_unlock(nbx_window_t *handle, int rank)
{
    Window &window = Window::from(handle);
    if (!try_enter_for_mapped_lock(window, rank)) {
        return unlock_in_general(handle, rank);
    }
    const bool is_done = try_unlock_mapped(window, rank);
    window.worker().unlock();
    if (!is_done) {
        return unlock_in_general(handle, rank);
    }
    window.engine().tick();
    return MPI_SUCCESS;
}

int nbx_lock_all(nbx_window_t *handle, int assertions)
{
    return run_in_lock_order(handle, "MPI_Win_lock_all", assertions,
                             [=](Window &window) { return lock_all(window, checks(assertions)); });
}

int nbx_unlock_all(nbx_window_t *handle)
{
    return run_and_tick(handle, "MPI_Win_unlock_all", [](Window &window) { return unlock_all(window); });
}

int nbx_flush(nbx_window_t *handle, int rank)
{
    return flush_one(handle, "MPI_Win_flush", rank, Where::at_target);
}

int nbx_flush_local(nbx_window_t *handle, int rank)
{
    return flush_one(handle, "MPI_Win_flush_local", rank, Where::locally);
}

int nbx_flush_all(nbx_window_t *handle)
{
    return flush_every(handle, "MPI_Win_flush_all", Where::at_target);
}

int nbx_flush_local_all(nbx_window_t *handle)
{
    return flush_every(handle, "MPI_Win_flush_local_all", Where::locally);
}

int nbx_sync(nbx_window_t *handle)
{
    Window &window = Window::from(handle);
    const int error_class = window.engine().deferred_unlock().is_pending()
                                ? run(handle, "MPI_Win_sync", [](Window &) { return Status{}; })
                                : MPI_SUCCESS;
    window.engine().tick(Engine::Tick::polling);
    std::atomic_thread_fence(std::memory_order_seq_cst);
    return error_class;
}
