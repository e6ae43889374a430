// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "opal/mca/common/nbx/util/spin.hpp"

#include <array>
#include <cstdint>
#include <string_view>

namespace nbx::osc {

enum class Counter : std::uint8_t {
    windows,
    rma_puts,
    rma_gets,
    rma_atomics,
    rma_bytes,
    message_ops,
    message_bytes,
    mapped_ops,
    mapped_bytes,
    flushes,
    lock_waits,
};

inline constexpr std::array<std::string_view, 11> counter_names{
    "windows",       "rma_puts",   "rma_gets",     "rma_atomics", "rma_bytes",  "message_ops",
    "message_bytes", "mapped_ops", "mapped_bytes", "flushes",     "lock_waits",
};

// Counting takes no atomic instruction, so threads that use mapped memory at once can lose counts.
class Counters {
public:
    void add(Counter counter, std::uint64_t amount = 1) noexcept
    {
        add_alone(values_[static_cast<std::size_t>(counter)], amount);
    }
    void add_mapped(std::uint64_t bytes) noexcept
    {
        add(Counter::mapped_ops);
        add(Counter::mapped_bytes, bytes);
    }
    void add_message(std::uint64_t bytes) noexcept
    {
        add(Counter::message_ops);
        add(Counter::message_bytes, bytes);
    }
    std::uint64_t at(std::size_t index) const noexcept
    {
        return values_[index].load(std::memory_order_relaxed);
    }

private:
    std::array<std::atomic<std::uint64_t>, counter_names.size()> values_{};
};

// The process's counters: the sums over its workers, and last the progress thread's wake-ups.
using Totals = std::array<std::uint64_t, counter_names.size() + 1>;

// The names are literals, so they end with a zero.
constexpr const char *name_of_total(std::size_t index) noexcept
{
    return index < counter_names.size() ? counter_names[index].data() : "helper_wake_ups";
}

} // namespace nbx::osc
