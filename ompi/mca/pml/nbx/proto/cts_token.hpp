// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <atomic>
#include <cstdint>

namespace nbx::pml {

// A tentative CTS asks for fragments, but lets the receiver change its mind if the sender is slow to react.
// This token decides. If the sender takes it, the data comes in fragments. If the receiver takes it back
// first, it copies the data itself. It lies in the receiver's shared heap, and starts as zero.
class CtsToken {
public:
    // For the receiver, once its previous offer has been taken. Returns the number that the CTS carries.
    std::uint64_t offer() noexcept
    {
        const std::uint64_t number = state_.load(std::memory_order_relaxed) + 1;
        state_.store(number, std::memory_order_relaxed); // sending the CTS publishes it
        return number;
    }

    // True for only the first caller. A number is never used again, so a late sender takes nothing.
    bool take(std::uint64_t number) noexcept
    {
        return state_.compare_exchange_strong(number, number + 1, std::memory_order_relaxed);
    }

private:
    std::atomic<std::uint64_t> state_;
};

} // namespace nbx::pml
