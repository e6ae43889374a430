// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/check/race/landings.hpp"

#include <utility>

namespace nbx::osc::check {
namespace {

// Where each block's bytes start, when they follow each other.
std::vector<std::size_t> offsets_of(const Blocks &blocks)
{
    std::vector<std::size_t> offsets{0};
    for (const Block &block : blocks) {
        offsets.push_back(offsets.back() + block.size());
    }
    return offsets;
}

struct Changes {
    const Blocks &blocks;
    const Blob &values;
    std::vector<std::size_t> offsets = offsets_of(blocks);
};

// Where we know the bytes on both sides, a put explains only those that are its own.
void add_explained(const Record &write, const Changes &changes, Blocks &explained)
{
    const bool compares = !write.values.empty() && !changes.values.empty();
    const std::vector<std::size_t> offsets = compares ? offsets_of(write.blocks) : std::vector<std::size_t>{};
    for_each_meeting(write.blocks, changes.blocks, [&](std::size_t i, std::size_t j) {
        const Block common = write.blocks[i].common_with(changes.blocks[j]);
        Address start = common.start;
        for (Address at = start; compares && at < common.end; ++at) {
            if (write.values[offsets[i] + (at - write.blocks[i].start)] !=
                changes.values[changes.offsets[j] + (at - changes.blocks[j].start)]) {
                explained.push_back({std::exchange(start, at + 1), at});
            }
        }
        explained.push_back({start, common.end});
    });
}

} // namespace

void Landings::add(RecordPtr write)
{
    blocks_ += write->blocks.size();
    writes_.push_back(std::move(write));
    if (writes_.size() > max_writes || blocks_ > max_blocks) {
        summarise();
    }
}

void Landings::summarise()
{
    if (!summary_) {
        summary_ = Summary{hull_of(writes_.front()->blocks)};
    }
    for (const RecordPtr &write : writes_) {
        const Block hull = hull_of(write->blocks);
        summary_->hull = {std::min(summary_->hull.start, hull.start), std::max(summary_->hull.end, hull.end)};
        summary_->incomplete.emplace(write->origin, write->done);
    }
    summary_->take_in_completed();
    writes_.clear();
    blocks_ = 0;
}

void Landings::Summary::take_in_completed()
{
    std::erase_if(incomplete, [&](const auto &write) {
        const auto &[origin, time] = write;
        done.resize(std::max<std::size_t>(done.size(), origin + 1));
        done[origin] = std::max(done[origin], *time);
        return *time != 0;
    });
}

Blocks Landings::unexplained(const Blocks &changed, const Blob &values) const
{
    const Changes changes{changed, values};
    Blocks explained;
    if (summary_) {
        explained.push_back(summary_->hull);
    }
    for (const RecordPtr &write : writes_) {
        if (hull_of(write->blocks).meets(hull_of(changed))) {
            add_explained(*write, changes, explained);
        }
    }
    return without(changed, in_order(std::move(explained)));
}

Blocks Landings::atomic_flags() const
{
    Blocks flags;
    for (const RecordPtr &write : writes_) {
        if (write->may_be_flag() && write->is_atomic()) {
            flags.insert(flags.end(), write->blocks.begin(), write->blocks.end());
        }
    }
    return in_order(std::move(flags));
}

void Landings::retire(const Clock &landed)
{
    std::erase_if(writes_, [&](const RecordPtr &write) {
        const bool has_landed = write->is_done_before(landed);
        blocks_ -= has_landed ? write->blocks.size() : 0;
        return has_landed;
    });
    if (summary_) {
        summary_->take_in_completed();
        if (summary_->incomplete.empty() &&
            std::equal(summary_->done.begin(), summary_->done.end(), landed.begin(), std::less_equal{})) {
            summary_.reset();
        }
    }
}

} // namespace nbx::osc::check
