// SPDX-License-Identifier: BSD-3-Clause
// The three forms of a profile. docs/profile.md describes them.
#pragma once

#include "ompi/mca/osc/nbx/check/profile/figures.hpp"

namespace nbx::osc::check {

std::string as_summary(const Profile &profile);
std::string as_json(const Profile &profile);
std::string as_page(const Profile &profile);

} // namespace nbx::osc::check
