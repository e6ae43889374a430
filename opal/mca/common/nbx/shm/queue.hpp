// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/bytes.hpp"
#include "opal/mca/common/nbx/util/spin.hpp"

#include <algorithm>
#include <atomic>
#include <cassert>

namespace nbx {

// Room for 32 KiB of data and the records that describe it.
inline constexpr std::size_t message_capacity = (std::size_t{32} << 10) + 256;

// The component that a message belongs to. Each component has a fixed id below max_clients, the same on all
// ranks. Messages keep their order only among those of one client.
enum class ClientId : std::uint8_t {};
inline constexpr std::size_t max_clients = 2;

// A queue in shared memory, with many senders and one receiver. Zeroed memory is an empty queue. A short
// message shares a cache line with the stamp that announces it, so it costs one line transfer.
class ShmQueue {
public:
    static constexpr std::uint32_t slot_count = 32;

    // False if the queue is full. `fill` writes the message into a slot and returns its size; it should write
    // the first cache line last, because the receiver polls that. `taken_hint` is the sender's cached copy of
    // the receiver's position, which spares it reading the receiver's cache line each time.
    template <typename Fill>
    bool try_post(ClientId client_id, Fill fill, std::uint32_t &taken_hint) noexcept
    {
        std::uint32_t position = reserved_.load(std::memory_order_relaxed);
        do {
            if (position - taken_hint >= slot_count) {
                taken_hint = taken_.load(std::memory_order_acquire);
                // A stale `position` may lie behind the receiver's; the compare-and-swap then refreshes it.
                if (static_cast<std::int32_t>(position - taken_hint) >= std::int32_t{slot_count}) {
                    return false;
                }
            }
        } while (!reserved_.compare_exchange_weak(position, position + 1, std::memory_order_relaxed));
        Slot &slot = slots_[position % slot_count];
        slot.size = static_cast<std::uint16_t>(fill(slot.bytes.data()));
        slot.client_id = client_id;
        slot.stamp.store(position + 1, std::memory_order_release);
        return true;
    }

    bool try_post(ClientId client_id, Bytes head, Bytes tail, std::uint32_t &taken_hint) noexcept
    {
        const auto fill = [&](std::byte *bytes) {
            std::copy(tail.begin(), tail.end(), bytes + head.size());
            std::copy(head.begin(), head.end(), bytes);
            return head.size() + tail.size();
        };
        return try_post(client_id, fill, taken_hint);
    }

    // Prefetches a later slot, for a sender in a stream. Reserving a slot waits for earlier stores, so each
    // message would otherwise stall on the previous one's cache miss. A single message is faster without it.
    void expect_more() const noexcept
    {
        prefetch_for_writing(&slots_[(reserved_.load(std::memory_order_relaxed) + 2) % slot_count]);
    }
    // The same for the receiver. The slots are too far apart for the hardware prefetcher.
    void look_ahead() const noexcept
    {
        __builtin_prefetch(&slots_[(taken_.load(std::memory_order_relaxed) + 1) % slot_count]);
        __builtin_prefetch(&slots_[(taken_.load(std::memory_order_relaxed) + 2) % slot_count]);
    }

    bool is_empty() const noexcept
    {
        return reserved_.load(std::memory_order_relaxed) == taken_.load(std::memory_order_relaxed);
    }

    // Safe from any of the receiver's threads.
    bool has_message() const noexcept
    {
        const std::uint32_t position = taken_.load(std::memory_order_relaxed);
        return slots_[position % slot_count].stamp.load(std::memory_order_acquire) == position + 1;
    }

    Bytes front() const noexcept
    {
        return {oldest().bytes.data(), std::min<std::size_t>(oldest().size, message_capacity)};
    }
    ClientId front_client() const noexcept { return oldest().client_id; }
    void pop() noexcept
    {
        assert(has_message());
        taken_.store(taken_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }

private:
    struct alignas(false_sharing_range) Slot {
        std::atomic<std::uint32_t> stamp;
        std::uint16_t size;
        ClientId client_id;
        alignas(8) std::array<std::byte, message_capacity> bytes;
    };
    static_assert(message_capacity <= UINT16_MAX);

    const Slot &oldest() const noexcept
    {
        return slots_[taken_.load(std::memory_order_relaxed) % slot_count];
    }

    alignas(false_sharing_range) std::atomic<std::uint32_t> reserved_;
    alignas(false_sharing_range) std::atomic<std::uint32_t> taken_;
    std::array<Slot, slot_count> slots_;
};

} // namespace nbx
