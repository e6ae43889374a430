// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/bytes.hpp"
#include "opal/mca/common/nbx/util/spin.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cassert>

namespace nbx {

// Room for 32 KiB of data and the records that describe it.
inline constexpr std::size_t message_capacity = (std::size_t{32} << 10) + 256;

// The component that a message belongs to. Each component has a fixed id below max_clients, the same on all
// ranks. Messages keep their order only among those of one client.
enum class ClientId : std::uint8_t {};
inline constexpr std::size_t max_clients = 2;

// A queue in shared memory, with many senders and one receiver. Its size does not depend on the number of
// senders, and zeroed memory is an empty queue.
//
// It is made of lanes, which are rings of cache lines with one writer at a time. A sender that posts often
// keeps a private lane, and needs no atomic instruction. The others lock a shared lane for each message, and
// take another if that is locked or full. So a sender that is stopped halfway holds up nobody. A long message
// lies in a row of blocks from a pool, and takes only a header's place in the lane.
class ShmQueue {
public:
    static constexpr unsigned shared_lanes = 8;
    static constexpr unsigned private_lanes = 8;
    static constexpr std::uint32_t cells_in_lane = 512;
    static constexpr std::size_t max_inline_size = 1024 + 64;
    static constexpr unsigned bank_count = 6;
    static constexpr unsigned blocks_in_bank = 32;
    static constexpr std::size_t block_size = 4096 + 128;

    // Safe from any of the receiver's threads.
    bool has_message() const noexcept
    {
        for (std::uint32_t left = used_lanes_.load(std::memory_order_relaxed); left != 0; left &= left - 1) {
            if (lanes_[std::countr_zero(left) % lanes_.size()].has_message()) {
                return true;
            }
        }
        return false;
    }

    // Calls `deliver` with the client id and the bytes of waiting messages, and returns how many there were.
    // Whenever `deliver` returns false, the rest of that message's lane is left for the next call.
    template <typename Deliver>
    unsigned take(Deliver deliver)
    {
        unsigned count = 0;
        for (std::uint32_t left = used_lanes_.load(std::memory_order_relaxed); left != 0; left &= left - 1) {
            if (Lane &lane = lanes_[std::countr_zero(left) % lanes_.size()]; lane.has_message()) {
                count += take_from(lane, deliver);
            }
        }
        return count;
    }

private:
    friend class ShmSender;

    static constexpr std::size_t cell_size = 64;

    // It shares a cache line with a short message, so that costs one line transfer.
    struct Header {
        std::uint32_t stamp; // the position, plus one
        std::uint16_t size;
        ClientId client_id;
        std::uint8_t block; // the index of the first plus one, or 0 if the message follows the header

        bool announces(std::uint32_t position) const noexcept { return stamp == position + 1; }
        std::uint32_t cells() const noexcept { return block != 0 ? 1 : cells_for(size); }
    };
    static_assert(message_capacity <= UINT16_MAX && bank_count * blocks_in_bank < UINT8_MAX);

    static constexpr std::uint32_t cells_for(std::size_t size) noexcept
    {
        return static_cast<std::uint32_t>((sizeof(Header) + size + cell_size - 1) / cell_size);
    }

    // Positions count cells. A message never wraps: it runs on into the spare cells behind the ring.
    struct Lane {
        using Word = std::uint64_t;
        static constexpr std::size_t words_in_cell = cell_size / sizeof(Word);
        static constexpr std::size_t spare_cells = max_inline_size / cell_size;

        Word *cell(std::uint32_t position) const noexcept
        {
            return &words[position % cells_in_lane * words_in_cell];
        }
        std::byte *behind_header(std::uint32_t position) const noexcept
        {
            return reinterpret_cast<std::byte *>(cell(position) + 1);
        }
        Header header_at(std::uint32_t position) const noexcept
        {
            return std::bit_cast<Header>(std::atomic_ref{*cell(position)}.load(std::memory_order_acquire));
        }
        void set_header(std::uint32_t position, Header header) const noexcept
        {
            std::atomic_ref{*cell(position)}.store(std::bit_cast<Word>(header), std::memory_order_release);
        }
        bool has_message() const noexcept
        {
            const std::uint32_t position = taken.load(std::memory_order_relaxed);
            return header_at(position).announces(position);
        }
        bool has_room(std::uint32_t cells) noexcept
        {
            if (written + cells - taken_hint > cells_in_lane) [[unlikely]] {
                taken_hint = taken.load(std::memory_order_acquire);
            }
            return written + cells - taken_hint <= cells_in_lane;
        }

        alignas(false_sharing_range) std::atomic<bool> is_locked;
        std::uint32_t written;    // these two belong to the lock's holder
        std::uint32_t taken_hint; // spares it reading the receiver's cache line each time
        alignas(false_sharing_range) std::atomic<std::uint32_t> taken;
        alignas(false_sharing_range) mutable std::array<Word,
                                                        (cells_in_lane + spare_cells) * words_in_cell> words;
    };

    struct Bank {
        // The bits of the blocks that a message of this size takes, from `first` on.
        static std::uint32_t bits_for(unsigned first, std::size_t size) noexcept
        {
            return ((1U << (size + block_size - 1) / block_size) - 1) << first;
        }

        alignas(false_sharing_range) std::atomic<std::uint32_t> busy_blocks;
        alignas(false_sharing_range) std::array<std::byte, blocks_in_bank * block_size> bytes;
    };

    template <typename Deliver>
    [[gnu::noinline]] unsigned take_from(Lane &lane, Deliver &deliver)
    {
        // Without a limit, a fast sender would keep the receiver from all else.
        constexpr unsigned max_at_once = 64;
        unsigned count = 0;
        std::uint32_t position = lane.taken.load(std::memory_order_relaxed);
        for (bool wants_more = true; wants_more && count < max_at_once; ++count) {
            const Header header = lane.header_at(position);
            if (!header.announces(position)) {
                break;
            }
            if (header.block == 0) [[likely]] {
                wants_more =
                    deliver(header.client_id, Bytes{lane.behind_header(position),
                                                    std::min<std::size_t>(header.size, max_inline_size)});
            } else {
                wants_more = take_from_pool(header, deliver);
            }
            position += header.cells();
            lane.taken.store(position, std::memory_order_release);
        }
        return count;
    }

    template <typename Deliver>
    bool take_from_pool(Header header, Deliver &deliver)
    {
        Bank &bank = bank_of(header.block);
        const Bytes rest = Bytes{bank.bytes}.subspan(place_in_bank(header.block) * block_size);
        prefetch_for_writing(&bank.busy_blocks);
        const bool wants_more =
            deliver(header.client_id, rest.first(std::min<std::size_t>(header.size, rest.size())));
        bank.busy_blocks.fetch_and(~Bank::bits_for(place_in_bank(header.block), header.size),
                                   std::memory_order_release);
        return wants_more;
    }

    Bank &bank_of(std::uint8_t block) noexcept { return banks_[(block - 1U) / blocks_in_bank % bank_count]; }
    static unsigned place_in_bank(std::uint8_t block) noexcept { return (block - 1U) % blocks_in_bank; }

    alignas(false_sharing_range) std::atomic<std::uint32_t> used_lanes_; // a bit for each lane
    std::atomic<std::uint32_t> kept_lanes_;                              // a bit for each private lane
    std::array<Lane, shared_lanes + private_lanes> lanes_;
    std::array<Bank, bank_count> banks_;
};

// One sender's end of a ShmQueue. Its messages stay in order, because it changes lanes only when the receiver
// has taken all of them.
class ShmSender {
public:
    ShmSender() = default;
    explicit ShmSender(ShmQueue *queue) noexcept : queue_{queue} {}

    // False if there is no room now. `fill` writes a message of at most `max_size` bytes and returns its
    // size. It should write the first cache line last, because the receiver polls that.
    template <typename Fill>
    bool try_post(ClientId client_id, std::size_t max_size, Fill fill) noexcept
    {
        assert(max_size <= message_capacity);
        if (!keeps_lane_ && !lock_a_lane()) [[unlikely]] {
            return false;
        }
        ShmQueue::Lane &lane = *lane_;
        bool is_posted = true;
        if (max_size <= ShmQueue::max_inline_size && lane.has_room(ShmQueue::cells_for(max_size)))
            [[likely]] {
            const std::size_t size = fill(lane.behind_header(lane.written));
            publish({lane.written + 1, static_cast<std::uint16_t>(size), client_id, 0});
        } else if (const std::uint8_t block = take_blocks(max_size); block != 0) {
            const std::size_t size =
                fill(&queue_->bank_of(block).bytes[ShmQueue::place_in_bank(block) * ShmQueue::block_size]);
            publish_blocks({lane.written + 1, static_cast<std::uint16_t>(size), client_id, block}, max_size);
        } else {
            is_posted = false;
        }
        if (!keeps_lane_) [[unlikely]] {
            lane.is_locked.store(false, std::memory_order_release);
        }
        return is_posted;
    }

    bool try_post(ClientId client_id, Bytes head, Bytes tail) noexcept
    {
        return try_post(client_id, head.size() + tail.size(), [&](std::byte *bytes) {
            std::copy(tail.begin(), tail.end(), bytes + head.size());
            std::copy(head.begin(), head.end(), bytes);
            return head.size() + tail.size();
        });
    }

    // Call this after a post, in a stream of them. A single message is faster without it.
    void expect_more() noexcept
    {
        if (keeps_lane_ && claimed_ - end_ - 1 >= cells_claimed_at_once) {
            claim_cells();
        }
    }

    // Whether the receiver has taken all of our messages.
    bool is_drained() const noexcept
    {
        return lane_ == nullptr ||
               end_ - 1 - lane_->taken.load(std::memory_order_acquire) >= ShmQueue::cells_in_lane;
    }

    // Leaves our private lane to another sender. No post may follow.
    void leave() noexcept;

private:
    static constexpr std::uint32_t cells_claimed_at_once = 16;

    void claim_cells() noexcept;
    void publish(ShmQueue::Header header) noexcept
    {
        ShmQueue::Lane &lane = *lane_;
        const std::uint32_t position = lane.written;
        lane.written = end_ = position + header.cells();
        // The receiver will look at the next cell, where an old message's data might pass for a header.
        if (lane.header_at(end_).announces(end_)) [[unlikely]] {
            lane.set_header(end_, {end_, 0, {}, 0});
        }
        lane.set_header(position, header);
    }
    bool lock_a_lane() noexcept;
    bool try_keep_private_lane() noexcept;
    bool try_lock_shared(ShmQueue::Lane &lane) noexcept;
    void move_to(ShmQueue::Lane &lane) noexcept;
    std::uint32_t bit_of(const ShmQueue::Lane &lane) const noexcept;
    // Returns what a Header calls the first, or 0 if the pool or the lane is full.
    std::uint8_t take_blocks(std::size_t size) noexcept;
    void publish_blocks(ShmQueue::Header header, std::size_t size_taken) noexcept;

    ShmQueue *queue_ = nullptr;
    ShmQueue::Lane *lane_ = nullptr;
    std::uint32_t end_ = 0; // of our last message in that lane
    std::uint32_t claimed_ = 0;
    std::uint8_t next_bank_ = 0;
    std::uint8_t next_block_ = 0; // in any bank
    std::uint8_t shared_posts_ = 0;
    bool keeps_lane_ = false;
};

} // namespace nbx
