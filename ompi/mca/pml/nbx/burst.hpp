// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace nbx::pml {

// Recognises short nonblocking sends that follow each other closely, with no progress between them. Where
// each message costs a system call, the rest of such a burst is worth holding back for one batch.
class Burst {
public:
    // `round` changes whenever the worker is polled.
    bool continues(std::size_t bytes, std::uint64_t round) noexcept
    {
        length_ = bytes <= longest && std::exchange(round_, round) == round ? length_ + 1 : 1;
        if (length_ < sent_at_once) {
            return false;
        }
        const auto now = Clock::now();
        return now - std::exchange(last_send_, now) < longest_gap && length_ > sent_at_once;
    }

private:
    using Clock = std::chrono::steady_clock;

    // A halo exchange sends a few messages to each neighbour, and then computes while they travel.
    static constexpr std::uint64_t sent_at_once = 4;
    static constexpr std::size_t longest = 4096;
    static constexpr std::chrono::microseconds longest_gap{
        50}; // from one call to the next, with its system call

    std::uint64_t length_ = 0;
    std::uint64_t round_ = 0;
    Clock::time_point last_send_;
};

} // namespace nbx::pml
