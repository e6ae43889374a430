// SPDX-License-Identifier: BSD-3-Clause
// What is timed. The driver reads these tables too, for the names of its rows.
#pragma once

#include "ompi/tools/nbx-bench/rank/window.hpp"

namespace nbx::bench {

// The length of the lasting windows, and of both buffers.
inline constexpr std::size_t max_words = std::size_t{1} << 19;

// What a kernel works with.
struct Bench {
    const Team &team;
    const Window *window; // none for point-to-point
    const long *ones;
    long *fetched;
    int partner; // of rank 0
    int words;   // in one transfer, for a kernel that has sizes

    MPI_Win win() const noexcept { return window->get(); }
    MPI_Aint at(int rank, std::size_t word) const noexcept { return window->at(rank, word); }
};

// Who runs a kernel, and in which epoch.
enum class Setting : std::uint8_t {
    one_origin, // rank 0, under MPI_Win_lock_all
    lock_all,   // the rest are for all ranks
    fence,
    own_epochs,
};

// What the number that a kernel returns means.
enum class Result : std::uint8_t {
    added,   // by how much it has raised the sum of all ranks' memory
    stored,  // how many words of memory it has set to 1, however many steps it made
    fetched, // how many words it has fetched, in a window that is full of ones
    errors,  // how many wrong values it has seen by itself
};

struct Kernel {
    std::string_view name;
    long (*run)(const Bench &bench, long steps);
    Setting setting;
    Result result;
    std::span<const int> sizes{}; // in bytes; a row for each, or a single row if there are none
    bool is_for_tuning = false;   // it has no row
    bool uses_threads = false;
    int operations = 1;    // in a step; a row gives the time of one
    bool in_pairs = false; // each pair of ranks makes that many
};

std::span<const Kernel> one_sided_kernels() noexcept;
std::span<const Kernel> message_kernels() noexcept;

// The group of rows that has no window. The others are named after their flavour.
inline constexpr std::string_view message_group = "p2p";

} // namespace nbx::bench
