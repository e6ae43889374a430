// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include "ompi/tools/nbx-doctor/examination.hpp"

namespace nbx::doctor {

std::string as_text(const Diagnosis &diagnosis);
std::string as_json(const Diagnosis &diagnosis);

} // namespace nbx::doctor
