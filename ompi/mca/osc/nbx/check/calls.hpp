// SPDX-License-Identifier: BSD-3-Clause
// The calls that the tools observe.
#pragma once

#include "ompi/mca/osc/nbx/check/hooks.h"

#include <array>
#include <cstdint>

namespace nbx::osc::check {

// A rank of MPI_COMM_WORLD. A window's own numbers are plain ints.
using Rank = std::uint32_t;

inline constexpr std::array<const char *, NBX_CALL_COUNT> call_names{
    "MPI_Put",           "MPI_Get",
    "MPI_Accumulate",    "MPI_Get_accumulate",
    "MPI_Fetch_and_op",  "MPI_Compare_and_swap",
    "MPI_Rput",          "MPI_Rget",
    "MPI_Raccumulate",   "MPI_Rget_accumulate",
    "MPI_Win_fence",     "MPI_Win_post",
    "MPI_Win_start",     "MPI_Win_complete",
    "MPI_Win_wait",      "MPI_Win_test",
    "MPI_Win_lock",      "MPI_Win_unlock",
    "MPI_Win_lock_all",  "MPI_Win_unlock_all",
    "MPI_Win_flush",     "MPI_Win_flush_local",
    "MPI_Win_flush_all", "MPI_Win_flush_local_all",
    "MPI_Win_sync",      "MPI_Win_free"};

constexpr bool is_access(std::size_t call) noexcept
{
    return call < NBX_CALL_FENCE;
}

constexpr bool is_flush(std::size_t call) noexcept
{
    return call >= NBX_CALL_FLUSH && call <= NBX_CALL_FLUSH_LOCAL_ALL;
}

constexpr bool fetches(nbx_opcode_t opcode) noexcept
{
    return opcode != NBX_PUT && opcode != NBX_ACCUMULATE;
}

} // namespace nbx::osc::check
