// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/handle.hpp"
#include "opal/mca/common/nbx/util/spin.hpp"

#include <array>
#include <bit>
#include <cstdint>

namespace nbx::osc {

// The accumulate lock of a window without network atomics. It lies in the control block, and starts as zero.
//
// The window is cut into granules, which the stripes guard in turn, so that a host's ranks can update
// different parts at once. An operation holds the stripes of all granules that it spans. It takes them in
// ascending order, which rules out deadlock.
class StripedLock {
public:
    using Stripes = std::uint16_t; // a bit for each

    static constexpr unsigned stripe_count = 16;
    static constexpr std::uint64_t granule = std::uint64_t{16} << 10;

    // The holder only computes, so spinning is enough.
    class alignas(64) Stripe {
    public:
        bool try_lock() noexcept { return !is_held_.exchange(true, std::memory_order_acquire); }
        void lock() noexcept
        {
            if (!try_lock()) [[unlikely]] {
                wait_and_lock();
            }
        }
        void unlock() noexcept { is_held_.store(false, std::memory_order_release); }

    private:
        [[gnu::noinline]] void wait_and_lock() noexcept
        {
            spin_until([this] { return !is_held_.load(std::memory_order_relaxed) && try_lock(); });
        }

        std::atomic<bool> is_held_;
    };

    static bool is_in_one_granule(std::uint64_t offset, std::uint64_t bytes) noexcept
    {
        return offset % granule + bytes <= granule;
    }
    Stripe &stripe_at(std::uint64_t offset) noexcept { return stripes_[offset / granule % stripe_count]; }

    static Stripes stripes_of(std::uint64_t offset, std::uint64_t bytes) noexcept
    {
        if (bytes > granule * (stripe_count - 1)) {
            return UINT16_MAX;
        }
        const std::uint64_t granules = (offset % granule + bytes + granule - 1) / granule;
        return std::rotl(static_cast<Stripes>((1U << granules) - 1),
                         static_cast<int>(offset / granule % stripe_count));
    }

    // Holds some of the stripes, at first none.
    class Guard : Immovable {
    public:
        explicit Guard(StripedLock &lock) noexcept : lock_{lock} {}
        ~Guard() { release(); }

        void hold(Stripes wanted) noexcept
        {
            if ((wanted & ~held_) != 0) {
                release();
                held_ = wanted;
                for (unsigned left = wanted; left != 0; left &= left - 1) {
                    lock_.stripes_[std::countr_zero(left)].lock();
                }
            }
        }

    private:
        void release() noexcept
        {
            for (; held_ != 0; held_ &= held_ - 1) {
                lock_.stripes_[std::countr_zero(held_)].unlock();
            }
        }

        StripedLock &lock_;
        Stripes held_ = 0;
    };

private:
    std::array<Stripe, stripe_count> stripes_;
};

} // namespace nbx::osc
