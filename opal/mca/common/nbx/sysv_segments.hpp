// SPDX-License-Identifier: BSD-3-Clause
// UCX opens its SysV segments to the user's whole group. They hold a worker's queue, and whoever can write to
// that can put to any address.
#pragma once

#include <set>

namespace nbx {

// The ids of those that this process has attached.
std::set<int> attached_sysv_segments();

// Leaves only their owner's rights on the segments that this process has made since `earlier` was taken.
void close_new_sysv_segments(const std::set<int> &earlier);

} // namespace nbx
