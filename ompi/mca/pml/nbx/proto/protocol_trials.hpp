// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>

namespace nbx::pml {

// Chooses between a cross-memory copy and fragments for one local sender's long messages. Fragments are up to
// twice as fast where the two cores share a cache, and three times as slow where they do not. Ranks may be
// unbound or in a virtual machine, so the topology cannot tell. Instead a round of trials times both now and
// then, for each power of two in size.
class ProtocolTrials {
public:
    struct Turn {
        bool uses_fragments;
        bool is_timed;
    };

    Turn next_turn(std::size_t size) noexcept
    {
        Sizes &sizes = sizes_like(size);
        if (sizes.is_round_over()) {
            sizes.end_round();
        }
        --sizes.turns_left;
        const bool is_rival = sizes.turns_left < max_rival_turns;
        return {sizes.prefers_fragments != is_rival, sizes.turns_left < max_rival_turns + min_turns};
    }

    void note_time(std::size_t size, bool used_fragments, std::chrono::nanoseconds time) noexcept
    {
        float &best = sizes_like(size).best_time_per_byte[used_fragments ? 1 : 0];
        best = std::min(best, static_cast<float>(time.count()) / static_cast<float>(size));
    }

private:
    // A round is the favourite's turns, of which the last few are timed, and then its rival's. The first of
    // those finds the data in the wrong cache, and fragments are slower until they have gone round the queue.
    static constexpr std::uint16_t min_turns = 3;
    static constexpr std::uint16_t max_rival_turns = 16;
    static constexpr std::uint16_t short_round = 32 + max_rival_turns;
    static constexpr std::uint16_t long_round = 256 + max_rival_turns;
    static constexpr float untimed = std::numeric_limits<float>::infinity();

    struct Sizes {
        std::array<float, 2> best_time_per_byte{untimed, untimed}; // of the copy, and of fragments
        std::uint16_t turns_left = short_round;
        bool prefers_fragments = false;

        float favourite() const noexcept { return best_time_per_byte[prefers_fragments ? 1 : 0]; }
        float rival() const noexcept { return best_time_per_byte[prefers_fragments ? 0 : 1]; }
        bool has_rival_won() const noexcept { return rival() < 0.9F * favourite(); }

        bool is_round_over() const noexcept
        {
            const bool is_clear = has_rival_won() || rival() > 1.5F * favourite();
            return turns_left == 0 || (turns_left <= max_rival_turns - min_turns && is_clear);
        }

        // A change is soon checked again, in case that page faults or an interrupt were behind it.
        void end_round() noexcept
        {
            const bool changes = has_rival_won();
            prefers_fragments = prefers_fragments != changes;
            turns_left = changes ? short_round : long_round;
            best_time_per_byte = {untimed, untimed};
        }
    };

    // The first is for up to 64 KiB, and the last for over 4 MiB.
    Sizes &sizes_like(std::size_t size) noexcept
    {
        return sizes_[std::min<std::size_t>(std::bit_width((size - 1) >> 16), sizes_.size() - 1)];
    }

    std::array<Sizes, 8> sizes_;
};

} // namespace nbx::pml
