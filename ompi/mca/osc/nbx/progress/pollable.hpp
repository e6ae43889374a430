// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/progress/wakeup_timer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace nbx::osc {

class WatchList;

// State that has work to do in the background, such as a batch to send. It is polled from Poller::watch on,
// for as long as it needs that.
class Pollable {
public:
    enum class Needs : std::uint8_t {
        every_poll,
        clock, // it only waits, so it needs just the polls that read the clock
        nothing,
    };

    struct Outcome {
        bool has_moved;
        Needs needs;
    };

    // Most polls do not read the clock, and then `now` is null.
    virtual Outcome poll(const Clock::time_point *now) = 0;
    // Reports a wait that goes on outside our calls, as in MPI_Wait, if it has lasted too long.
    virtual void check_stall() noexcept {}
    // The worker has failed: nothing more will arrive.
    virtual void fail() noexcept {}

protected:
    ~Pollable() = default;

private:
    friend class WatchList;
    WatchList *list_ = nullptr;
    std::size_t index_ = 0;
};

// Pollables in no order, each in at most one list. Visits take them in turn, so that a poll's cost does not
// grow with their number.
class WatchList {
public:
    static constexpr std::size_t max_visits = 32;

    bool is_empty() const noexcept { return items_.empty(); }
    const std::vector<Pollable *> &items() const noexcept { return items_; }

    void move_here(Pollable &item)
    {
        if (item.list_ != this) {
            items_.push_back(&item);
            remove(item);
            item.list_ = this;
            item.index_ = items_.size() - 1;
        }
    }

    static void remove(Pollable &item) noexcept
    {
        if (WatchList *list = std::exchange(item.list_, nullptr)) {
            list->items_.back()->index_ = item.index_;
            list->items_[item.index_] = list->items_.back();
            list->items_.pop_back();
        }
    }

    // `visit` may remove its item.
    template <typename Visit>
    void visit_some(Visit visit)
    {
        for (std::size_t left = std::min(items_.size(), max_visits); left != 0; --left) {
            next_ = (next_ == 0 ? items_.size() : std::min(next_, items_.size())) - 1;
            visit(*items_[next_]);
        }
    }

private:
    std::vector<Pollable *> items_;
    std::size_t next_ = 0;
};

} // namespace nbx::osc
