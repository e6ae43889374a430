// SPDX-License-Identifier: BSD-3-Clause
// Copies from and to the program's memory, made by the kernel. They fail instead of crashing if the program
// has unmapped that memory too early, and they set off no watchpoint.
#pragma once

#include "ompi/mca/osc/nbx/check/race/blocks.hpp"

#include <span>

namespace nbx::osc::check {

// `bytes` has room for all the blocks.
bool read_own(std::span<const Block> blocks, std::byte *bytes) noexcept;
bool write_own(std::span<const Block> blocks, const std::byte *bytes) noexcept;
// A container's rules may forbid both.
bool can_copy_own_memory() noexcept;

} // namespace nbx::osc::check
