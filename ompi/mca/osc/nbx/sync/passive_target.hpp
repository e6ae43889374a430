// SPDX-License-Identifier: BSD-3-Clause
// Locks and flushes. These need the ownership.
#pragma once

#include "ompi/mca/osc/nbx/sync/flush.hpp"

namespace nbx::osc {

// Comes before a lock, and alone takes the ownership itself: that of the thread's last lock.
Status keep_lock_order(const Window &window, const char *call);

Status lock(Window &window, int rank, LockType type, bool check);
Status unlock(Window &window, int rank);
Status lock_all(Window &window, bool check);
Status unlock_all(Window &window);
Status flush(Window &window, int rank, Where where);
Status flush_all(Window &window, Where where);

Status release_all_locks(Window &window);

} // namespace nbx::osc
