// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/datatype/cursor.hpp"

#include <optional>

namespace nbx::osc {

// The bytes that a buffer's data lies between, counted from its address.
struct Reach {
    std::int64_t lower = 0;
    std::int64_t upper = 0;
};

// How many bytes of data a buffer has.
std::uint64_t bytes_in(const nbx_osc_buffer_t &buffer) noexcept;

// Empty if the numbers overflow.
std::optional<Reach> reach_of(const nbx_osc_buffer_t &buffer) noexcept;

// A cursor at the start of a buffer. Open MPI keeps a strided description with each committed datatype, so
// this costs a pass over that description, not over the blocks.
Cursor cursor_over(const nbx_osc_buffer_t &buffer);

} // namespace nbx::osc
