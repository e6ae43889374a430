// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>

#include <sys/types.h>

namespace nbx {

// The two buffers of a copy between processes. The peer's private memory is reached by cross-memory attach.
struct CopySides {
    std::uintptr_t ours;
    std::uintptr_t theirs;
    bool outwards;
    pid_t process; // 0 if their side is mapped here

    // False if the system refuses.
    bool copy(std::uint64_t offset, std::uint64_t bytes) const noexcept;
};

// A long copy that two processes on one host do together. This object is in shared memory, and starts as
// zero. The origin, which leads the copy, takes chunks from the front, and the target from the back. So
// neither waits for the other to begin, and each part is more likely to stay in its processor's cache.
class SplitCopy {
public:
    enum class End : std::uint8_t { front, back };

    struct Chunk {
        std::uint64_t offset;
        std::uint64_t bytes;
    };

    // The origin calls this once its previous copy has ended. Returns the new copy's job number.
    std::uint32_t begin(std::uint64_t bytes) noexcept
    {
        const State state{state_.load(std::memory_order_relaxed).job + 1, 0, chunk_count(bytes)};
        reported_.store(0, std::memory_order_relaxed);
        target_failed_.store(false, std::memory_order_relaxed);
        state_.store(state, std::memory_order_release);
        return state.job;
    }

    // The origin copies its share and waits for the target's. Returns whether every chunk was copied.
    // `is_mirrored` swaps the front and the back of the buffers, and must be the same on both sides.
    bool lead(std::uint32_t job, std::uint64_t bytes, const CopySides &sides,
              bool is_mirrored = false) noexcept;
    // The target copies chunks while any are left. It may call this late, or never.
    void help(std::uint32_t job, std::uint64_t bytes, const CopySides &sides,
              bool is_mirrored = false) noexcept;

    std::optional<Chunk> take(End end, std::uint32_t job, std::uint64_t bytes) noexcept
    {
        State state = state_.load(std::memory_order_acquire);
        while (state.job == job && state.front < state.back && state.back <= chunk_count(bytes)) {
            State next = state;
            const std::uint64_t index = end == End::front ? next.front++ : --next.back;
            if (state_.compare_exchange_weak(state, next, std::memory_order_acquire)) {
                const std::uint64_t offset = index * chunk_bytes(bytes);
                return Chunk{offset, std::min(chunk_bytes(bytes), bytes - offset)};
            }
        }
        return std::nullopt;
    }

    // The target calls this after each chunk that it took.
    void report(bool copied) noexcept
    {
        if (!copied) {
            target_failed_.store(true, std::memory_order_relaxed);
        }
        reported_.fetch_add(1, std::memory_order_release);
    }

    // The origin asks this once no chunk is left to take.
    bool has_ended(std::uint64_t bytes) const noexcept
    {
        return reported_.load(std::memory_order_acquire) + state_.load(std::memory_order_relaxed).back ==
               chunk_count(bytes);
    }
    bool target_failed() const noexcept { return target_failed_.load(std::memory_order_relaxed); }

private:
    struct alignas(8) State {
        std::uint32_t job;
        std::uint16_t front;
        std::uint16_t back;
    };
    static_assert(std::atomic<State>::is_always_lock_free);

    // Long enough to amortise a system call, and short enough that the origin waits little for the last one.
    static std::uint64_t chunk_bytes(std::uint64_t bytes) noexcept
    {
        constexpr std::uint64_t unit = std::uint64_t{128} << 10;
        constexpr std::uint64_t max_chunks = 4096;
        constexpr std::uint64_t page = 4096;
        return bytes < 2 * unit ? (bytes / 2 / page + 1) * page : (bytes / unit / max_chunks + 1) * unit;
    }
    static std::uint16_t chunk_count(std::uint64_t bytes) noexcept
    {
        return static_cast<std::uint16_t>((bytes + chunk_bytes(bytes) - 1) / chunk_bytes(bytes));
    }

    std::atomic<State> state_;
    std::atomic<std::uint32_t> reported_;
    std::atomic<bool> target_failed_;
};

} // namespace nbx
