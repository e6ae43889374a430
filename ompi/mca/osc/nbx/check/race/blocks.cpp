// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/blocks.hpp"

namespace nbx::osc::check {

Blocks blocks_of(Cursor cursor, std::uint64_t bytes, std::size_t max_blocks)
{
    Blocks blocks;
    while (bytes != 0 && blocks.size() < max_blocks && cursor.front().bytes() != 0) {
        const Run run = cursor.take(bytes);
        bytes -= run.bytes();
        for (std::uint64_t index = 0; index < run.count && blocks.size() < max_blocks; ++index) {
            const Address start = run.block(index);
            if (!blocks.empty() && blocks.back().end == start) {
                blocks.back().end += run.length;
            } else {
                blocks.push_back({start, start + run.length});
            }
        }
    }
    return blocks;
}

std::uint64_t size_of(const Blocks &blocks) noexcept
{
    std::uint64_t size = 0;
    for (const Block &block : blocks) {
        size += block.size();
    }
    return size;
}

bool is_in_order(const Blocks &blocks) noexcept
{
    Address reached = 0;
    for (const Block &block : blocks) {
        if (block.start < reached || block.end <= block.start) {
            return false;
        }
        reached = block.end;
    }
    return true;
}

Blocks in_order(Blocks blocks)
{
    if (is_in_order(blocks)) {
        return blocks;
    }
    std::ranges::sort(blocks, {}, &Block::start);
    Blocks joined;
    for (const Block &block : blocks) {
        if (!joined.empty() && block.start <= joined.back().end) {
            joined.back().end = std::max(joined.back().end, block.end);
        } else if (block.start < block.end) {
            joined.push_back(block);
        }
    }
    return joined;
}

Blocks without(const Blocks &blocks, const Blocks &removed)
{
    Blocks left;
    auto cut = removed.begin();
    for (Block rest : blocks) {
        while (cut != removed.end() && cut->start < rest.end && rest.start < rest.end) {
            if (rest.start < cut->start) {
                left.push_back({rest.start, cut->start});
            }
            rest.start = std::max(rest.start, cut->end);
            cut += cut->end <= rest.end ? 1 : 0;
        }
        if (rest.start < rest.end) {
            left.push_back(rest);
        }
    }
    return left;
}

} // namespace nbx::osc::check
