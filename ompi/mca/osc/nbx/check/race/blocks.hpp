// SPDX-License-Identifier: BSD-3-Clause
// Sets of bytes, as lists of blocks.
#pragma once

#include "ompi/mca/osc/nbx/datatype/cursor.hpp"

namespace nbx::osc::check {

struct Block {
    Address start = 0;
    Address end = 0;

    std::uint64_t size() const noexcept { return end - start; }
    bool meets(const Block &other) const noexcept { return start < other.end && other.start < end; }
    Block common_with(const Block &other) const noexcept
    {
        return {std::max(start, other.start), std::min(end, other.end)};
    }
    bool operator==(const Block &) const = default;
};

using Blocks = std::vector<Block>;

// The blocks of the cursor's next `bytes` in its own order, or the first `max_blocks` of them.
Blocks blocks_of(Cursor cursor, std::uint64_t bytes, std::size_t max_blocks);
std::uint64_t size_of(const Blocks &blocks) noexcept;

// A list is in order if its blocks ascend, and none is empty or overlaps another. The functions below need
// that.
bool is_in_order(const Blocks &blocks) noexcept;
Blocks in_order(Blocks blocks);

inline Block hull_of(const Blocks &blocks) noexcept
{
    return blocks.empty() ? Block{} : Block{blocks.front().start, blocks.back().end};
}

Blocks without(const Blocks &blocks, const Blocks &removed);

// Calls `visit` with the indices of each two blocks that meet, in ascending order.
template <typename Visit>
void for_each_meeting(const Blocks &one, const Blocks &other, Visit visit)
{
    const auto first_ending_after = [](const Blocks &blocks, std::size_t from,
                                       Address address) -> std::size_t {
        return std::partition_point(blocks.begin() + static_cast<std::ptrdiff_t>(from), blocks.end(),
                                    [&](const Block &block) { return block.end <= address; }) -
               blocks.begin();
    };
    for (std::size_t i = 0, j = 0; i < one.size() && j < other.size();) {
        if (one[i].end <= other[j].start) {
            i = first_ending_after(one, i, other[j].start);
        } else if (other[j].end <= one[i].start) {
            j = first_ending_after(other, j, one[i].start);
        } else {
            visit(i, j);
            ++(one[i].end <= other[j].end ? i : j);
        }
    }
}

} // namespace nbx::osc::check
