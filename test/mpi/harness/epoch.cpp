#include "harness/epoch.hpp"

#include <ostream>

namespace nbx::test {

std::ostream &operator<<(std::ostream &out, Sync sync)
{
    static constexpr std::array names{"fence",          "asserted_fence",    "pscw",        "polled_pscw",
                                      "unchecked_pscw", "exclusive_lock",    "shared_lock", "unchecked_lock",
                                      "lock_all",       "unchecked_lock_all"};
    return out << names.at(static_cast<std::size_t>(sync));
}

Epoch::Epoch(const Window &window, Sync sync, Ints targets, const Ints &origins)
    : window_{&window}, sync_{sync}, targets_{std::move(targets)}
{
    MPI_Win win = window.get();
    switch (sync) {
    case Sync::fence: MPI_Win_fence(0, win); break;
    case Sync::asserted_fence: MPI_Win_fence(MPI_MODE_NOPRECEDE, win); break;
    case Sync::pscw:
    case Sync::polled_pscw: post_and_start(origins, 0); break;
    case Sync::unchecked_pscw: post_and_start(origins, MPI_MODE_NOCHECK); break;
    case Sync::exclusive_lock: lock_targets(MPI_LOCK_EXCLUSIVE, 0); break;
    case Sync::shared_lock: lock_targets(MPI_LOCK_SHARED, 0); break;
    case Sync::unchecked_lock: lock_targets(MPI_LOCK_SHARED, MPI_MODE_NOCHECK); break;
    case Sync::lock_all: MPI_Win_lock_all(0, win); break;
    case Sync::unchecked_lock_all: MPI_Win_lock_all(MPI_MODE_NOCHECK, win); break;
    }
}

Epoch::~Epoch()
{
    MPI_Win win = window_->get();
    switch (sync_) {
    case Sync::fence: MPI_Win_fence(0, win); break;
    case Sync::asserted_fence: MPI_Win_fence(MPI_MODE_NOSTORE | MPI_MODE_NOSUCCEED, win); break;
    case Sync::pscw:
    case Sync::unchecked_pscw:
        MPI_Win_complete(win);
        MPI_Win_wait(win);
        break;
    case Sync::polled_pscw:
        MPI_Win_complete(win);
        poll_until_exposure_ends();
        break;
    case Sync::exclusive_lock:
    case Sync::shared_lock:
    case Sync::unchecked_lock: unlock_targets(); break;
    case Sync::lock_all:
    case Sync::unchecked_lock_all: MPI_Win_unlock_all(win); break;
    }
}

void Epoch::post_and_start(const Ints &origins, int assertion) const
{
    MPI_Win_post(Group{window_->comm(), origins}.get(), assertion, window_->get());
    if (assertion == MPI_MODE_NOCHECK) {
        window_->barrier(); // the assertion promises that the targets have already posted
    }
    MPI_Win_start(Group{window_->comm(), targets_}.get(), assertion, window_->get());
}

void Epoch::lock_targets(int lock_type, int assertion) const
{
    for (const int target : targets_) {
        MPI_Win_lock(lock_type, target, assertion, window_->get());
    }
}

void Epoch::unlock_targets() const
{
    for (const int target : targets_) {
        MPI_Win_unlock(target, window_->get());
    }
}

void Epoch::poll_until_exposure_ends() const
{
    for (int ended = 0; ended == 0;) {
        MPI_Win_test(window_->get(), &ended);
    }
}

} // namespace nbx::test
