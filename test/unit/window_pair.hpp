// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc::test {

// A worker has one engine, so all windows of the tests share it.
Engine &shared_engine();

// Both ranks of a window, in this process and on one worker, so that a test can drive and forge their
// messages. Rank 0 has no memory. The worker lock is held while a pair lives.
class WindowPair {
public:
    // Rank 1 exposes `memory`, or with MPI_WIN_FLAVOR_DYNAMIC attaches it.
    WindowPair(int flavor, std::span<std::byte> memory);
    WindowPair(const WindowPair &) = delete;
    WindowPair &operator=(const WindowPair &) = delete;
    ~WindowPair();

    Window &rank(int rank) const { return *ranks_.at(rank); }
    Engine &engine() const { return rank(0).engine(); }
    // Until nothing moves.
    void deliver_all() const;

private:
    std::shared_ptr<std::unique_lock<Worker>> locked_; // shared by the pairs that are alive
    std::array<std::unique_ptr<Window>, 2> ranks_;
};

} // namespace nbx::osc::test
