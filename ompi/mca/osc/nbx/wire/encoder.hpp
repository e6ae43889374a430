// SPDX-License-Identifier: BSD-3-Clause
// Turning a transfer into records.
#pragma once

#include "ompi/mca/osc/nbx/wire/format.hpp"

namespace nbx::osc::wire {

// With this much room beside the operand, describe() covers at least one element.
inline constexpr std::size_t record_overhead = sizeof(Record) + 3 * sizeof(PackedRun) + 2 * max_element_size;

// Writes the record and runs for the next whole elements of `target` to `out`: at most `max_bytes` of
// them, and no more than leave room there for their operand. Returns the bytes written, and fills in
// `record`.
std::size_t describe(Record &record, Cursor &target, std::uint64_t max_bytes,
                     std::span<std::byte> out) noexcept;

} // namespace nbx::osc::wire
