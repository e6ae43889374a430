// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/target.hpp"
#include "opal/mca/common/nbx/util/zeroed_array.hpp"
#include <bit>

namespace nbx::osc {

enum class Access : std::uint8_t { none, fence, start, locks, lock_all };

// The epochs that this rank has open on a window. All but access() and open_target() need the worker lock.
class Epochs {
public:
    Epochs(std::size_t ranks, std::size_t &members_of_engine)
        : open_targets_(ranks), members_of_engine_{members_of_engine}
    {
    }

    Access access() const noexcept { return access_.load(std::memory_order_relaxed); }
    bool is_passive() const noexcept { return access() >= Access::locks; }
    // A fence opens an epoch only if an operation follows it.
    bool has_open_access() const noexcept
    {
        return access() != Access::none && (access() != Access::fence || !members_.empty());
    }
    void begin(Access access) noexcept { access_.store(access, std::memory_order_relaxed); }
    void end() noexcept
    {
        while (!members_.empty()) {
            leave(*members_.back());
        }
        begin(Access::none);
        is_releasing = false;
    }

    // Members are the targets that the access epoch names, or has met so far.
    const std::vector<Target *> &members() const noexcept { return members_; }
    static bool is_member(const Target &target) noexcept
    {
        return target.epoch.member_index != EpochState::not_a_member;
    }
    bool has_room_for_member() const noexcept { return members_.size() != members_.capacity(); }

    void join(Target &target)
    {
        members_.reserve(std::bit_ceil(members_.size() + 1));
        join_in_room(target);
    }

    [[gnu::always_inline]] void join_in_room(Target &target) noexcept
    {
        assert(!is_member(target) && has_room_for_member());
        if (!has_room_for_member()) {
            __builtin_unreachable(); // which spares the fast path a stack frame
        }
        members_.emplace_back(&target);
        ++members_of_engine_;
        target.epoch.member_index = members_.size() - 1;
    }
    void leave(Target &target) noexcept
    {
        open_targets_[target.info.rank].store(nullptr, std::memory_order_relaxed);
        target.outgoing.rma.close();
        assert(!target.epoch.lock->is_requested());
        members_.back()->epoch.member_index = target.epoch.member_index;
        members_[target.epoch.member_index] = members_.back();
        members_.pop_back();
        --members_of_engine_;
        target.epoch.member_index = EpochState::not_a_member;
    }

    // The epoch is open to a member once operations may be issued to it with no further check. Null
    // otherwise.
    Target *open_target(int rank) const noexcept
    {
        return open_targets_[rank].load(std::memory_order_acquire);
    }
    void mark_open(Target &target) noexcept
    {
        assert(is_member(target));
        open_targets_[target.info.rank].store(&target, std::memory_order_release);
    }

    bool lock_all_checks = true;
    bool is_releasing = false; // a thread is releasing all locks, so no rank may be locked any more
    // While we are exposed by a post: how many origins will complete.
    std::optional<std::size_t> exposed_to;
    std::vector<const Target *> awaited_origins; // those of them that we have not seen do so
    std::uint32_t barriers = 0;

private:
    ZeroedArray<std::atomic<Target *>> open_targets_;
    std::atomic<Access> access_{Access::none};
    std::vector<Target *> members_;
    std::size_t &members_of_engine_;
};

} // namespace nbx::osc
