// Every way to open and close an epoch, as a scope.
#pragma once

#include "harness/window.hpp"

namespace nbx::test {

enum class Sync : std::uint8_t {
    fence,
    asserted_fence, // NOPRECEDE to open; NOSTORE and NOSUCCEED to close
    pscw,
    polled_pscw,    // closed by MPI_Win_test
    unchecked_pscw, // "unchecked" is MPI_MODE_NOCHECK
    exclusive_lock,
    shared_lock,
    unchecked_lock,
    lock_all,
    unchecked_lock_all,
};

inline constexpr std::array every_sync{
    Sync::fence,          Sync::asserted_fence,    Sync::pscw,        Sync::polled_pscw,
    Sync::unchecked_pscw, Sync::exclusive_lock,    Sync::shared_lock, Sync::unchecked_lock,
    Sync::lock_all,       Sync::unchecked_lock_all};

std::ostream &operator<<(std::ostream &out, Sync sync);

inline bool is_passive(Sync sync)
{
    return sync >= Sync::exclusive_lock;
}

class Epoch : Pinned {
public:
    // Access to the right neighbour, and exposure to the left one.
    Epoch(const Window &window, Sync sync) : Epoch{window, sync, {window.right()}, {window.left()}} {}
    Epoch(const Window &window, Sync sync, Ints targets, const Ints &origins);
    ~Epoch();

private:
    void post_and_start(const Ints &origins, int assertion) const;
    void lock_targets(int lock_type, int assertion) const;
    void unlock_targets() const;
    void poll_until_exposure_ends() const;

    const Window *window_;
    Sync sync_;
    Ints targets_;
};

} // namespace nbx::test
