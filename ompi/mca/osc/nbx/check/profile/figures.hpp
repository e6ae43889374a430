// SPDX-License-Identifier: BSD-3-Clause
// What the profile counts. Each rank keeps its own, and rank 0 adds them up.
#pragma once

#include "ompi/mca/osc/nbx/check/calls.hpp"
#include "opal/mca/common/nbx/util/bytes.hpp"

#include <map>
#include <optional>
#include <tuple>

namespace nbx::osc::check {

// The upper ends of all but the last class of sizes.
inline constexpr std::array<std::uint64_t, 5> size_limits{16, 256, 4 << 10, 64 << 10, 1 << 20};
inline constexpr std::array size_names{"under 16 B",   "under 256 B", "under 4 KiB",
                                       "under 64 KiB", "under 1 MiB", "from 1 MiB"};

// As the counters have them: shm and cma; am; and all that UCX's put, get and atomics do.
enum Route : std::uint8_t { by_memory, by_message, by_rma };
inline constexpr std::array route_names{"mapped", "message", "rma"};

struct CallFigures {
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    std::uint64_t nanoseconds = 0;
    std::uint64_t round_trips = 0; // calls that had to wait for an answer from some target
    std::array<std::uint64_t, size_names.size()> sizes{};
    std::array<std::uint64_t, route_names.size()> routes{};

    CallFigures &operator+=(const CallFigures &other) noexcept;
};

// The plain counts of a window.
struct Tallies {
    std::array<CallFigures, NBX_CALL_COUNT> calls{};
    std::uint64_t windows = 0;     // counted by each one's rank 0
    std::uint64_t epochs = 0;      // access epochs with an operation
    std::uint64_t tiny_epochs = 0; // that moved less than the first size limit
    std::uint64_t tiny_epoch_nanoseconds = 0;
    std::uint64_t busy_flushes = 0;       // with an operation to complete
    std::uint64_t lone_flushes = 0;       // with just one, for which they waited
    std::uint64_t private_operations = 0; // messages to the program's own memory on this host

    Tallies &operator+=(const Tallies &other) noexcept;
    CallFigures operations() const noexcept;
    CallFigures all_calls() const noexcept;
};

struct Traffic {
    std::uint64_t operations = 0;
    std::uint64_t bytes = 0;

    Traffic &operator+=(const Traffic &other) noexcept
    {
        operations += other.operations;
        bytes += other.bytes;
        return *this;
    }
};

using RankPair = std::pair<Rank, Rank>; // origin and target

struct WindowFigures {
    Tallies tallies;
    std::map<RankPair, Traffic> traffic;
    std::map<Rank, std::uint64_t> fence_nanoseconds;

    WindowFigures &operator+=(const WindowFigures &other);
    // The ranks that others access, busiest first.
    std::vector<std::pair<Rank, Traffic>> busiest_targets() const;
};

// Windows with one name count as one, and so do unnamed windows that one place has made.
struct WindowLabel {
    std::string name;
    std::string made_at; // if it has no name

    bool operator<(const WindowLabel &other) const noexcept
    {
        return std::tie(name, made_at) < std::tie(other.name, other.made_at);
    }
    // Not yet safe to print.
    std::string describe() const;
};

struct Profile {
    static constexpr std::size_t max_labels = 256;

    std::size_t ranks = 0;
    std::size_t ranks_heard = 0;
    std::uint64_t nanoseconds = 0; // of the longest run
    std::map<WindowLabel, WindowFigures> windows;

    void add(const WindowLabel &label, const WindowFigures &figures);
    Blob pack() const;
    // Adds a rank's packed profile. False if it is malformed.
    bool merge(Bytes packed);

    // The windows that took longest come first.
    std::vector<const std::pair<const WindowLabel, WindowFigures> *> by_time() const;
    std::map<RankPair, Traffic> traffic() const;
    double seconds_per_rank(std::uint64_t total_nanoseconds) const noexcept;
    // Of all ranks' run time.
    double share_of_run(std::uint64_t total_nanoseconds) const noexcept;
};

} // namespace nbx::osc::check
