// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/shm/queue.hpp"

#include <utility>

namespace nbx {
namespace {

constexpr int none = 32;

// Finds a place where all bits of `row` are clear, from `preferred` on if it can, and sets them. Returns that
// place.
int take_row(std::atomic<std::uint32_t> &bits, std::uint32_t row, unsigned preferred) noexcept
{
    std::uint32_t seen = bits.load(std::memory_order_relaxed);
    while (true) {
        std::uint32_t places = ~seen;
        for (int shift = 1; shift < std::popcount(row); ++shift) {
            places &= ~seen >> shift;
        }
        const std::uint32_t later = places >> preferred << preferred;
        const int place = std::countr_zero(later != 0 ? later : places);
        if (place == none || bits.compare_exchange_weak(seen, seen | row << place, std::memory_order_acquire,
                                                        std::memory_order_relaxed)) {
            return place;
        }
    }
}

} // namespace

// Takes the next cache lines from the receiver in one go, so that those misses overlap. Otherwise each post
// would wait for its own. A prefetch does not do it: AMD's processors ignore one for a line that they share.
void ShmSender::claim_cells() noexcept
{
    claimed_ = end_ + cells_claimed_at_once;
    if (lane_->has_room(cells_claimed_at_once + 1)) {
        for (std::uint32_t cell = 1; cell <= cells_claimed_at_once; ++cell) {
            *lane_->behind_header(end_ + cell) = std::byte{0};
        }
    }
}

bool ShmSender::lock_a_lane() noexcept
{
    constexpr unsigned posts_before_private_lane = 16;
    if (shared_posts_ < posts_before_private_lane) {
        ++shared_posts_;
    } else if (try_keep_private_lane()) {
        return true;
    }
    if (lane_ != nullptr && try_lock_shared(*lane_)) {
        return true;
    }
    if (is_drained()) {
        const auto shared = std::span{queue_->lanes_}.first<ShmQueue::shared_lanes>();
        return std::any_of(shared.begin(), shared.end(),
                           [this](ShmQueue::Lane &lane) { return try_lock_shared(lane); });
    }
    // We must stay in this lane. Whoever has locked it is most likely about to finish.
    constexpr unsigned max_spins = 64;
    for (unsigned spins = 0; spins < max_spins && lane_->is_locked.load(std::memory_order_relaxed); ++spins) {
        cpu_pause();
    }
    return try_lock_shared(*lane_);
}

bool ShmSender::try_keep_private_lane() noexcept
{
    constexpr std::uint32_t all = (1U << ShmQueue::private_lanes) - 1;
    std::uint32_t kept = queue_->kept_lanes_.load(std::memory_order_relaxed);
    if ((kept & all) == all || !is_drained()) {
        return false;
    }
    const int index = std::countr_one(kept);
    keeps_lane_ = queue_->kept_lanes_.compare_exchange_strong(
        kept, kept | 1U << index, std::memory_order_acquire, std::memory_order_relaxed);
    if (keeps_lane_) {
        move_to(queue_->lanes_[ShmQueue::shared_lanes + index]);
    }
    return keeps_lane_;
}

// Fails also if the lane is full.
bool ShmSender::try_lock_shared(ShmQueue::Lane &lane) noexcept
{
    if (lane.is_locked.exchange(true, std::memory_order_acquire)) {
        return false;
    }
    if (!lane.has_room(1)) {
        lane.is_locked.store(false, std::memory_order_release);
        return false;
    }
    if (&lane != lane_) {
        move_to(lane);
    }
    return true;
}

void ShmSender::move_to(ShmQueue::Lane &lane) noexcept
{
    lane_ = &lane;
    end_ = lane.taken_hint;
    if ((queue_->used_lanes_.load(std::memory_order_relaxed) & bit_of(lane)) == 0) {
        queue_->used_lanes_.fetch_or(bit_of(lane), std::memory_order_relaxed);
    }
}

std::uint32_t ShmSender::bit_of(const ShmQueue::Lane &lane) const noexcept
{
    return 1U << (&lane - queue_->lanes_.data());
}

// A sender goes round the whole pool, which is larger than a core's own cache. Copying is half again as fast
// once the lines have left both sides' caches. It changes banks each time, so that it can prefetch the next
// bank's bits, which the receiver has not touched for a while.
std::uint8_t ShmSender::take_blocks(std::size_t size) noexcept
{
    for (unsigned tries = 0; tries < ShmQueue::bank_count && lane_->has_room(1); ++tries) {
        const unsigned bank = next_bank_;
        const std::uint32_t row = ShmQueue::Bank::bits_for(0, size);
        const int first = take_row(queue_->banks_[bank].busy_blocks, row, next_block_);
        next_bank_ = (bank + 1) % ShmQueue::bank_count;
        if (first != none) {
            if (next_bank_ == 0) {
                next_block_ = (first + std::popcount(row)) % ShmQueue::blocks_in_bank;
            }
            return static_cast<std::uint8_t>(bank * ShmQueue::blocks_in_bank + first + 1);
        }
    }
    return 0;
}

void ShmSender::publish_blocks(ShmQueue::Header header, std::size_t size_taken) noexcept
{
    const unsigned first = ShmQueue::place_in_bank(header.block);
    const std::uint32_t unused =
        ShmQueue::Bank::bits_for(first, size_taken) & ~ShmQueue::Bank::bits_for(first, header.size);
    if (unused != 0) {
        queue_->bank_of(header.block).busy_blocks.fetch_and(~unused, std::memory_order_release);
    }
    publish(header);
    prefetch_for_writing(&queue_->banks_[next_bank_].busy_blocks);
}

void ShmSender::leave() noexcept
{
    if (std::exchange(keeps_lane_, false)) {
        queue_->kept_lanes_.fetch_and(~(bit_of(*lane_) >> ShmQueue::shared_lanes), std::memory_order_release);
    }
    *this = {};
}

} // namespace nbx
