// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/progress/poller.hpp"
#include "ompi/mca/osc/nbx/window/deferred_unlock.hpp"
#include "ompi/mca/osc/nbx/window/lock_order.hpp"
#include "ompi/mca/osc/nbx/wire/format.hpp"

namespace nbx::osc {

// The windows that share one worker. It hands each message to its window. Unless a call says otherwise, it
// needs the worker lock.
class Engine final : public Poller {
public:
    // The constructor and stop() take the lock themselves.
    Engine(Worker &worker, const nbx_parameters_t &parameters) noexcept;
    ~Engine();
    void stop() noexcept;

    // The process's engines that have not been stopped. This needs no lock, since they stop only at shutdown.
    static std::span<Engine *const> running() noexcept;

    LockOrder &lock_order() noexcept { return lock_order_; }
    DeferredUnlock &deferred_unlock() noexcept { return deferred_unlock_; }
    // Of all its windows' access epochs.
    std::size_t &member_count() noexcept { return member_count_; }

    // A quick peer can send before our part of the window is ready, so messages wait until it is opened.
    WindowId reserve_id();
    void open(WindowId id, Window &window);
    void release_id(WindowId id) noexcept;
    std::vector<Window *> open_windows() const;
    std::size_t window_count() const noexcept { return slots_.size() - free_slots_.size(); }

    void receive(Bytes message) override;

private:
    struct Slot {
        Window *window = nullptr;
        std::uint32_t generation = 0;
        std::vector<Blob> early_messages;
    };

    void announce_failure() override;

    LockOrder lock_order_;
    DeferredUnlock deferred_unlock_;
    std::size_t member_count_ = 0;
    std::vector<Slot> slots_;
    std::vector<std::uint32_t> free_slots_;
};

} // namespace nbx::osc
