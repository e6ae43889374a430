// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-bench/rank/team.hpp"
#include "opal/mca/common/nbx/util/handle.hpp"

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace nbx::bench {

// `create` and `dynamic` expose memory from malloc, and `allocmem` is MPI_Win_create on MPI_Alloc_mem's.
enum class Flavour : std::uint8_t { allocate, allocmem, create, dynamic };
inline constexpr std::array<std::string_view, 4> flavour_names{"allocate", "allocmem", "create", "dynamic"};

// A window of longs over all ranks. Making and destroying it are collective.
class Window : Immovable {
public:
    Window(const Team &team, Flavour flavour, std::size_t words);
    ~Window();

    // False if the component has refused it. MPI_COMM_WORLD's error handler must then return.
    bool is_open() const noexcept { return win_ != MPI_WIN_NULL; }
    MPI_Win get() const noexcept { return win_; }
    Flavour flavour() const noexcept { return flavour_; }
    std::span<long> memory() const noexcept { return {base_, words_}; }

    MPI_Aint at(int rank, std::size_t word) const noexcept
    {
        return (bases_.empty() ? 0 : bases_[rank]) + static_cast<MPI_Aint>(word * sizeof(long));
    }

    // Collective, outside any epoch: sets the first words of each rank's memory, and returns the sum that
    // this rank's had.
    long refill(std::size_t words, long value) const;

private:
    void attach(const Team &team, MPI_Aint bytes);

    Flavour flavour_;
    int rank_;
    std::size_t words_;
    long *base_ = nullptr;
    MPI_Win win_ = MPI_WIN_NULL;
    std::vector<MPI_Aint> bases_; // of a dynamic window
};

// From malloc, on a page boundary, so that timings do not depend on where a block happens to start.
long *allocate_words(std::size_t words);

} // namespace nbx::bench
