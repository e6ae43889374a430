// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/mca/osc/nbx/check/profile/figures.hpp"

namespace nbx::osc::check {

struct Advice {
    const char *code;          // stable, for scripts
    std::string words;         // with the window's name as it is
    std::uint64_t nanoseconds; // that it is about, over all ranks
};

// A few at most, those about the most time first.
std::vector<Advice> advice_for(const Profile &profile);

} // namespace nbx::osc::check
