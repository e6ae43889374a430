// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <string>

namespace nbx::osc::check {

// The file and line that this thread's Python code has reached. Empty if the process runs no Python from 3.9
// on. It takes the interpreter's lock, which mpi4py gives up for an MPI call.
std::string python_place();

} // namespace nbx::osc::check
