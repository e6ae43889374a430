// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <string>

namespace nbx {

// The name of a fabric on this host that UCX does not drive, or drives badly; empty if there is none.
//
// This reads sysfs, or the topology that HWLOC_XMLFILE names in its place. Asking hwloc would load its GPU
// plugins into the program, unless the environment were changed under the program's other threads.
std::string foreign_fabric();

} // namespace nbx
