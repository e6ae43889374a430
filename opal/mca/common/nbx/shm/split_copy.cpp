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

} // namespace

bool CopySides::copy(std::uint64_t offset, std::uint64_t bytes) const noexcept
{
    // NOLINTBEGIN(performance-no-int-to-ptr): one of the two may be another process's
    const iovec here{reinterpret_cast<void *>(ours + offset), bytes};
    const iovec there{reinterpret_cast<void *>(theirs + offset), bytes};
    // NOLINTEND(performance-no-int-to-ptr)
    if (process == 0) {
        std::memmove((outwards ? there : here).iov_base, (outwards ? here : there).iov_base, bytes);
        return true;
    }
    const auto move = outwards ? process_vm_writev : process_vm_readv;
    return move(process, &here, 1, &there, 1, 0) == static_cast<ssize_t>(bytes);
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
