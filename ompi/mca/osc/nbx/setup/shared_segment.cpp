// SPDX-License-Identifier: BSD-3-Clause
#include "ompi/mca/osc/nbx/setup/shared_segment.hpp"

#include "ompi/mca/osc/nbx/datatype/cursor.hpp"
#include "opal/mca/common/nbx/config/limits.hpp"

namespace nbx::osc {
namespace {

struct Plan {
    int allocator = 0;
    bool apart = false; // each part gets pages of its own, which first touch places near its rank
    std::uint64_t total = 0;
    std::uint64_t own_offset = 0;
};

std::uint64_t saturating_sum(std::uint64_t one, std::uint64_t other) noexcept
{
    constexpr std::uint64_t too_much = std::uint64_t{1} << 62;
    return std::min(std::min(one, too_much) + std::min(other, too_much), too_much);
}

// The first rank with any memory allocates, since only its own address can be given any alignment.
Plan plan_for(const std::vector<Share> &shares, int own_rank) noexcept
{
    Plan plan;
    plan.apart =
        std::all_of(shares.begin(), shares.end(), [](const Share &share) { return share.may_be_apart; });
    for (int rank = 0; rank < static_cast<int>(shares.size()); ++rank) {
        const Share &share = shares[rank];
        if (plan.total == 0 && share.size != 0) {
            plan.allocator = rank;
        }
        if (rank == own_rank) {
            plan.own_offset = plan.total;
        }
        const std::uint64_t slack = share.alignment > page_size() ? share.alignment : 0;
        const bool padded = plan.apart && share.size != 0;
        plan.total = saturating_sum(
            plan.total, padded ? round_up(saturating_sum(share.size, slack), page_size()) : share.size);
    }
    return plan;
}

} // namespace

Result<SharedSegment> make_shared_segment(Comm &comm, Runtime &runtime, const Share &share)
{
    const Plan plan = plan_for(comm.gather(share), comm.rank());
    const bool allocates = comm.rank() == plan.allocator;
    auto block = allocates ? runtime.heap().allocate(plan.total, plan.apart ? page_size() : share.alignment)
                           : Result<Block>{Block{}};
    const BlockAddress address = comm.gather(block ? block->address() : BlockAddress{})[plan.allocator];
    if (!block) {
        return block.reason();
    }
    SharedSegment segment{std::move(*block), {}, plan.own_offset};
    if (allocates) {
        segment.start = {SharedBytes{}, segment.block.data()};
    } else if (!address) {
        return segment; // the allocating rank reports the failure
    } else if (auto mapping = runtime.find_peer(comm.process(plan.allocator))->memory->map(address)) {
        segment.start = forgotten_after_use(std::move(*mapping), plan.total);
    } else {
        return mapping.reason();
    }
    if (plan.apart && share.size != 0) {
        const Address start = address_of(segment.start.get());
        segment.own_offset = round_up(start + plan.own_offset, share.alignment) - start;
    }
    return segment;
}

} // namespace nbx::osc
