// SPDX-License-Identifier: BSD-3-Clause
// The parameters of nbx that somebody has set: in Open MPI's files, on the command line or in the
// environment.
#pragma once

#include "ompi/tools/nbx-doctor/installation.hpp"

namespace nbx::doctor {

// One finding for each name, with its value in effect and its file, or with the name that was probably meant.
Findings judge_parameters(const Installation &installation);

} // namespace nbx::doctor
