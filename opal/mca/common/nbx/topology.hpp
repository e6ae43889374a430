// SPDX-License-Identifier: BSD-3-Clause
#pragma once

#include <string>

namespace nbx {

// The name of a fabric on this host that UCX does not drive, or drives badly; empty if hwloc sees none.
// hwloc's own settings apply, such as HWLOC_XMLFILE.
std::string find_foreign_fabric();

} // namespace nbx
