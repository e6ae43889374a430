// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>

namespace nbx::pml {

// Times a few copies, and then fragments. It keeps the best time per byte of each.
struct Trial {
    // The first turn with a protocol finds the data in the wrong cache, and fragments are slower until they
    // have gone round the queue.
    static constexpr std::uint8_t min_turns = 3;
    static constexpr std::uint8_t max_turns_with_fragments = 16;
    static constexpr float winning_ratio = 0.9F;

    float copy = std::numeric_limits<float>::infinity();
    float fragments = std::numeric_limits<float>::infinity();
    std::uint8_t turns = 0;

    bool have_fragments_won() const noexcept { return fragments < winning_ratio * copy; }
    bool has_copy_won() const noexcept { return copy < winning_ratio * fragments; }
    bool is_over() const noexcept
    {
        const bool is_clear = have_fragments_won() || fragments > 1.5F * copy;
        return turns == min_turns + max_turns_with_fragments || (turns >= 2 * min_turns && is_clear);
    }
};

// Chooses between a cross-memory copy and fragments for one local sender's long messages. Fragments are up to
// twice as fast where the two cores share a cache, and three times as slow where they do not. Ranks may be
// unbound or in a virtual machine, so the topology cannot tell. Instead a trial times both now and then, for
// each power of two in size.
//
// Trials start at fixed turns, whatever their results. So ranks that exchange messages try fragments at the
// same time. One that tried them alone would wait for the other's copy, and find them slow.
class ProtocolTrials {
public:
    struct Turn {
        bool uses_fragments;
        bool is_timed;
    };

    Turn next_turn(std::size_t size) noexcept
    {
        Sizes &sizes = sizes_like(size);
        if (starts_trial(sizes.turns++)) {
            sizes.trial.emplace();
        } else if (sizes.trial && sizes.trial->is_over()) {
            sizes.end_trial(*sizes.trial);
        }
        return sizes.trial ? Turn{sizes.trial->turns++ >= Trial::min_turns, true}
                           : Turn{sizes.prefers_fragments, false};
    }

    void note_time(std::size_t size, bool used_fragments, std::chrono::nanoseconds time) noexcept
    {
        if (auto &trial = sizes_like(size).trial) {
            float &best = used_fragments ? trial->fragments : trial->copy;
            best = std::min(best, static_cast<float>(time.count()) / static_cast<float>(size));
        }
    }

    // The receiver asked for fragments in vain. A trial keeps only the best times, and so does not see how
    // often that happens. After a few times, messages are copied until the next trial.
    void note_absent_sender(std::size_t size) noexcept
    {
        constexpr std::uint8_t max_absences = 8;
        if (Sizes &sizes = sizes_like(size); ++sizes.absences == max_absences) {
            sizes.prefers_fragments = false;
        }
    }

private:
    struct Sizes {
        std::optional<Trial> trial;
        std::uint32_t turns = 0;
        std::uint8_t absences = 0; // since the last trial
        bool prefers_fragments = false;

        void end_trial(Trial ended) noexcept
        {
            prefers_fragments = prefers_fragments ? !ended.has_copy_won() : ended.have_fragments_won();
            absences = 0;
            trial.reset();
        }
    };

    // The first results are soon checked again, in case that page faults were behind them.
    static bool starts_trial(std::uint32_t turn) noexcept
    {
        return turn >= 32 && (std::has_single_bit(turn) || turn % 256 == 0);
    }

    // The first is for up to 64 KiB, and the last for over 4 MiB.
    Sizes &sizes_like(std::size_t size) noexcept
    {
        return sizes_[std::min<std::size_t>(std::bit_width((size - 1) >> 16), sizes_.size() - 1)];
    }

    std::array<Sizes, 8> sizes_;
};

} // namespace nbx::pml
