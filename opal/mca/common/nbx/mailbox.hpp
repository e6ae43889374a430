// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/message.hpp"
#include "opal/mca/common/nbx/spin.hpp"

#include <algorithm>
#include <atomic>

namespace nbx {

// A queue in shared memory, with many senders and one receiver. Zeroed memory is an empty mailbox.
//
// A short message shares a cache line with the stamp that announces it, so it costs one line transfer.
class Mailbox {
public:
    static constexpr std::uint32_t slot_count = 32;

    // If there is room, `fill` writes the message where it is given, and returns its size. The receiver polls
    // the first line, so that is best written last. `taken_hint` is the sender's memory of the receiver's
    // position, which spares it that cache line.
    template <typename Fill>
    bool try_post(Service service, Fill fill, std::uint32_t &taken_hint) noexcept
    {
        std::uint32_t position = claimed_.load(std::memory_order_relaxed);
        do {
            if (position - taken_hint >= slot_count) {
                taken_hint = taken_.load(std::memory_order_acquire);
                // A stale `position` may lie behind the receiver; the exchange then refreshes it.
                if (static_cast<std::int32_t>(position - taken_hint) >= std::int32_t{slot_count}) {
                    return false;
                }
            }
        } while (!claimed_.compare_exchange_weak(position, position + 1, std::memory_order_relaxed));
        Slot &slot = slots_[position % slot_count];
        slot.size = static_cast<std::uint16_t>(fill(slot.bytes.data()));
        slot.service = service;
        slot.stamp.store(position + 1, std::memory_order_release);
        return true;
    }

    bool try_post(Service service, Bytes head, Bytes tail, std::uint32_t &taken_hint) noexcept
    {
        const auto fill = [&](std::byte *bytes) {
            std::copy(tail.begin(), tail.end(), bytes + head.size());
            std::copy(head.begin(), head.end(), bytes);
            return head.size() + tail.size();
        };
        return try_post(service, fill, taken_hint);
    }

    // For a sender in the middle of a stream. Each claim waits for the stores before it, so without this
    // every message would wait for a cache line. A lone message is better off without.
    void expect_more() const noexcept
    {
        prefetch_for_writing(&slots_[(claimed_.load(std::memory_order_relaxed) + 2) % slot_count]);
    }
    // The same for the receiver, since no processor foresees slots that are so far apart.
    void look_ahead() const noexcept
    {
        __builtin_prefetch(&slots_[(taken_.load(std::memory_order_relaxed) + 1) % slot_count]);
        __builtin_prefetch(&slots_[(taken_.load(std::memory_order_relaxed) + 2) % slot_count]);
    }

    bool is_empty() const noexcept
    {
        return claimed_.load(std::memory_order_relaxed) == taken_.load(std::memory_order_relaxed);
    }

    // Safe from any of the receiver's threads.
    bool has_mail() const noexcept
    {
        const std::uint32_t position = taken_.load(std::memory_order_relaxed);
        return slots_[position % slot_count].stamp.load(std::memory_order_acquire) == position + 1;
    }

    // The oldest message, once has_mail() has said that there is one.
    Bytes front() const noexcept
    {
        return {oldest().bytes.data(), std::min<std::size_t>(oldest().size, message_capacity)};
    }
    Service front_service() const noexcept { return oldest().service; }
    void pop() noexcept
    {
        taken_.store(taken_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
    }

private:
    struct alignas(false_sharing_range) Slot {
        std::atomic<std::uint32_t> stamp;
        std::uint16_t size;
        Service service;
        alignas(8) std::array<std::byte, message_capacity> bytes;
    };
    static_assert(message_capacity <= UINT16_MAX);

    const Slot &oldest() const noexcept
    {
        return slots_[taken_.load(std::memory_order_relaxed) % slot_count];
    }

    alignas(false_sharing_range) std::atomic<std::uint32_t> claimed_;
    alignas(false_sharing_range) std::atomic<std::uint32_t> taken_;
    std::array<Slot, slot_count> slots_;
};

} // namespace nbx
