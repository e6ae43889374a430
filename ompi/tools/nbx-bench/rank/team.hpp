// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <optional>
#include <string>

#include <mpi.h>

namespace nbx::bench {

// The ranks of MPI_COMM_WORLD, and where they run.
struct Team {
    int rank = 0;
    int size = 0;
    int hosts = 0;
    int rank_on_host = 0;
    std::string host_names; // at rank 0 only
    // Rank 0's partners: the lowest other rank on its host, and the lowest on another.
    std::optional<int> near;
    std::optional<int> far;
    bool shares_cores = false;         // some host has more ranks than cores
    bool has_room_for_threads = false; // no rank is bound to a single core

    // Collective.
    static Team gather();

    int left() const noexcept { return (rank + size - 1) % size; }
    int right() const noexcept { return (rank + 1) % size; }
};

// These are collective.
long sum_over_ranks(long own);
bool on_any_rank(bool own);
// The text of the lowest rank whose own is not empty, after that rank's number; or nothing.
std::string first_complaint(const Team &team, std::string own);

// Unlike MPI_Wtime, this is allowed while a rank pretends to compute.
double seconds_now() noexcept;

} // namespace nbx::bench
