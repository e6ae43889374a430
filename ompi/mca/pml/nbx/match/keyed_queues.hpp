// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/pml/nbx/base/queue.hpp"

#include <bit>
#include <cassert>
#include <cstdint>
#include <utility>
#include <vector>

namespace nbx::pml {

// A Queue for each key. It is a hash table with linear probing, since std::unordered_map would allocate for
// each new key, and most keys are used once.
template <typename T>
class KeyedQueues {
public:
    bool empty() const noexcept { return used_ == 0; }
    T *front(std::uint64_t key) const noexcept { return empty() ? nullptr : slots_[find(key)].queue.front(); }

    void push(std::uint64_t key, T &item)
    {
        if (2 * used_ >= slots_.size()) [[unlikely]] {
            grow();
        }
        Slot &slot = slots_[find(key)];
        used_ += slot.queue.empty() ? 1 : 0;
        slot.key = key;
        slot.queue.push(item);
    }

    void remove(std::uint64_t key, T &item) noexcept
    {
        const std::size_t index = find(key);
        assert(!slots_[index].queue.empty());
        slots_[index].queue.remove(item);
        if (slots_[index].queue.empty()) {
            close_gap(index);
            if (--used_ == 0 && slots_.size() > max_idle_slots) {
                slots_ = std::vector<Slot>{};
            }
        }
    }

    template <typename Visit>
    void for_each(Visit visit) const
    {
        for (const Slot &slot : slots_) {
            slot.queue.for_each(visit);
        }
    }

private:
    static constexpr std::size_t min_slots = 16;
    static constexpr std::size_t max_idle_slots = 8192;

    // A slot with an empty queue is free.
    struct Slot {
        std::uint64_t key = 0;
        Queue<T> queue;
    };

    std::size_t home(std::uint64_t key) const noexcept
    {
        constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
        return key * golden_ratio >> shift_;
    }
    // The key's slot, or the free one that it would get.
    std::size_t find(std::uint64_t key) const noexcept
    {
        std::size_t index = home(key);
        while (!slots_[index].queue.empty() && slots_[index].key != key) {
            index = (index + 1) & mask_;
        }
        return index;
    }

    // Moves back the keys that a search would otherwise no longer reach.
    void close_gap(std::size_t gap) noexcept
    {
        for (std::size_t index = (gap + 1) & mask_; !slots_[index].queue.empty();
             index = (index + 1) & mask_) {
            if (((index - home(slots_[index].key)) & mask_) >= ((index - gap) & mask_)) {
                slots_[gap] = std::exchange(slots_[index], {});
                gap = index;
            }
        }
    }

    [[gnu::noinline]] void grow()
    {
        const std::size_t size = slots_.empty() ? min_slots : 2 * slots_.size();
        const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(size));
        mask_ = size - 1;
        shift_ = std::countl_zero(std::uint64_t{mask_});
        for (const Slot &slot : old) {
            if (!slot.queue.empty()) {
                slots_[find(slot.key)] = slot;
            }
        }
    }

    std::vector<Slot> slots_;
    std::size_t used_ = 0;
    std::size_t mask_ = 0;
    int shift_ = 0;
};

} // namespace nbx::pml
