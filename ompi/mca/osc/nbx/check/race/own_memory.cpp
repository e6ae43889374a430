// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/own_memory.hpp"

#include <array>

#include <sys/uio.h>
#include <unistd.h>

namespace nbx::osc::check {
namespace {

template <auto copy>
bool copy_own(std::span<const Block> blocks, std::byte *bytes) noexcept
{
    static const pid_t self = getpid();
    std::array<iovec, 256> parts; // NOLINT(*-member-init): filled as used
    while (!blocks.empty()) {
        const std::size_t count = std::min(parts.size(), blocks.size());
        iovec ours{bytes, 0};
        for (std::size_t index = 0; index < count; ++index) {
            parts[index] = {pointer_to(blocks[index].start), blocks[index].size()};
            ours.iov_len += blocks[index].size();
        }
        if (copy(self, &ours, 1, parts.data(), count, 0) != static_cast<ssize_t>(ours.iov_len)) {
            return false;
        }
        bytes += ours.iov_len;
        blocks = blocks.subspan(count);
    }
    return true;
}

} // namespace

bool read_own(std::span<const Block> blocks, std::byte *bytes) noexcept
{
    return copy_own<process_vm_readv>(blocks, bytes);
}

bool write_own(std::span<const Block> blocks, const std::byte *bytes) noexcept
{
    return copy_own<process_vm_writev>(blocks, const_cast<std::byte *>(bytes));
}

bool can_copy_own_memory() noexcept
{
    static const bool can = [] {
        std::byte one{};
        std::byte other{};
        const std::array blocks{Block{address_of(&one), address_of(&one) + 1}};
        return read_own(blocks, &other) && write_own(blocks, &other);
    }();
    return can;
}

} // namespace nbx::osc::check
