// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/split_copy.hpp"

#include "opal/mca/common/nbx/util/spin.hpp"

#include <cstring>

#include <sys/uio.h>

namespace nbx {
namespace {

std::uint64_t offset_of(const SplitCopy::Chunk &chunk, std::uint64_t bytes, bool is_mirrored) noexcept
{
    return is_mirrored ? bytes - chunk.offset - chunk.bytes : chunk.offset;
}

bool copy_at_once(const CopySides &sides, std::uint64_t offset, std::uint64_t bytes) noexcept
{
    // NOLINTBEGIN(performance-no-int-to-ptr): one of the two may be another process's
    const iovec here{reinterpret_cast<void *>(sides.ours + offset), bytes};
    const iovec there{reinterpret_cast<void *>(sides.theirs + offset), bytes};
    // NOLINTEND(performance-no-int-to-ptr)
    if (sides.process == 0) {
        std::memmove((sides.outwards ? there : here).iov_base, (sides.outwards ? here : there).iov_base,
                     bytes);
        return true;
    }
    const auto move = sides.outwards ? process_vm_writev : process_vm_readv;
    return move(sides.process, &here, 1, &there, 1, 0) == static_cast<ssize_t>(bytes);
}

} // namespace

bool CopySides::copy(std::uint64_t offset, std::uint64_t bytes) const noexcept
{
    // The kernel moves less than 2 GiB in one call.
    constexpr std::uint64_t max_at_once = std::uint64_t{1} << 30;
    for (; bytes > max_at_once; offset += max_at_once, bytes -= max_at_once) {
        if (!copy_at_once(*this, offset, max_at_once)) {
            return false;
        }
    }
    return copy_at_once(*this, offset, bytes);
}

bool SplitCopy::lead(std::uint32_t job, std::uint64_t bytes, const CopySides &sides,
                     bool is_mirrored) noexcept
{
    bool copied = true;
    while (const auto chunk = take(End::front, job, bytes)) {
        copied = copied && sides.copy(offset_of(*chunk, bytes, is_mirrored), chunk->bytes);
    }
    spin_until([&] { return has_ended(bytes); });
    return copied && !target_failed();
}

void SplitCopy::help(std::uint32_t job, std::uint64_t bytes, const CopySides &sides,
                     bool is_mirrored) noexcept
{
    for (bool copied = true; copied;) {
        const auto chunk = take(End::back, job, bytes);
        if (!chunk) {
            return;
        }
        copied = sides.copy(offset_of(*chunk, bytes, is_mirrored), chunk->bytes);
        report(copied);
    }
}

} // namespace nbx
