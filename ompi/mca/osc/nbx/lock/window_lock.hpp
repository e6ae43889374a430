// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/lock/ticket_lock.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <cassert>

namespace nbx::osc {

// An origin's view of the window lock of one target. Each way to take that lock derives from this class, and
// sync/passive_target.cpp uses nothing else. Every call needs the worker lock, and none waits.
class WindowLock : Immovable {
public:
    // Who keeps an operation from running before the lock is granted.
    enum class Enforcer : std::uint8_t {
        origin, // we issue nothing until then
        target, // we may send batches at once, and the target holds them back
    };

    explicit WindowLock(Enforcer enforcer) noexcept : enforcer_{enforcer} {}
    virtual ~WindowLock() = default;

    bool is_requested() const noexcept { return state_ != State::unlocked; }
    bool is_enforced_by(Enforcer enforcer) const noexcept { return is_requested() && enforcer_ == enforcer; }

    void request(LockType type) noexcept
    {
        assert(!is_requested());
        state_ = start_request(type) ? State::held : State::waiting;
    }
    // A request may be saved up to travel with later operations. Call this before waiting for the grant.
    virtual void send_request() {}
    // Moves a request on. Returns true once it has been granted, or if there is none.
    bool poll() noexcept
    {
        if (state_ == State::waiting && poll_request()) {
            state_ = State::held;
        }
        return state_ != State::waiting;
    }

    // An unlock has two steps, and the caller completes the epoch's batches between them. Its RMA operations
    // must be complete before the first if the target enforces the lock, and before the second otherwise.
    virtual void start_release() noexcept {}
    void finish_release() noexcept
    {
        assert(is_requested());
        release();
        state_ = State::unlocked;
    }

protected:
    enum class State : std::uint8_t { unlocked, waiting, held };

    void set_state(State state) noexcept { state_ = state; }

private:
    // These two return whether the lock is held now.
    virtual bool start_request(LockType type) noexcept = 0;
    virtual bool poll_request() noexcept = 0;
    // Unless the lock was exclusive, it must also order the epoch's stores before later loads.
    virtual void release() noexcept = 0;

    Enforcer enforcer_;
    State state_ = State::unlocked;
};

} // namespace nbx::osc
