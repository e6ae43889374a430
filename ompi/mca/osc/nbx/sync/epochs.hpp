// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/window/target.hpp"

namespace nbx::osc {

enum class Access : std::uint8_t { none, fence, start, locks, lock_all };

// The epochs that this rank has open on a window. All but access() and admitted() need the ownership.
class Epochs {
public:
    explicit Epochs(std::size_t ranks) : admitted_(ranks) {}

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
    }

    // Members are the targets that the access epoch names, or has met so far.
    const std::vector<Target *> &members() const noexcept { return members_; }
    static bool is_member(const Target &target) noexcept { return target.member_index != Target::not_listed; }
    void join(Target &target)
    {
        members_.push_back(&target);
        target.member_index = members_.size() - 1;
    }
    void leave(Target &target) noexcept
    {
        admitted_[target.rank].store(nullptr, std::memory_order_relaxed);
        target.rma.close();
        target.claim = {};
        members_.back()->member_index = target.member_index;
        members_[target.member_index] = members_.back();
        members_.pop_back();
        target.member_index = Target::not_listed;
    }

    // An admitted member takes operations with no further check of the epoch.
    Target *admitted(int rank) const noexcept { return admitted_[rank].load(std::memory_order_acquire); }
    void admit(Target &target) noexcept { admitted_[target.rank].store(&target, std::memory_order_release); }

    bool lock_all_checks = true;
    // While we are exposed by a post: how many origins will complete.
    std::optional<std::size_t> exposed_to;
    std::vector<const Target *> awaited_origins; // those of them that we have not seen do so
    std::uint32_t barriers = 0;

private:
    std::vector<std::atomic<Target *>> admitted_;
    std::atomic<Access> access_{Access::none};
    std::vector<Target *> members_;
};

} // namespace nbx::osc
