// SPDX-License-Identifier: BSD-3-Clause
// The process's counters: those of the engines, and the helper's after them.
#pragma once

#include "ompi/mca/osc/nbx/counters.hpp"

namespace nbx::osc {

using Totals = std::array<std::uint64_t, counter_names.size() + 1>;

// The names are literals, so they end with a zero.
constexpr const char *name_of_total(std::size_t index) noexcept
{
    return index < counter_names.size() ? counter_names[index].data() : "helper_wake_ups";
}

} // namespace nbx::osc
