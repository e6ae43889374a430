// SPDX-License-Identifier: BSD-3-Clause
// Locks and flushes. These need the worker lock.
#pragma once

#include "ompi/mca/osc/nbx/proto/flush.hpp"
#include "ompi/mca/osc/nbx/window/window.hpp"

namespace nbx::osc {

// Waits for the calling thread's previous lock; see LockOrder. Unlike the others, it is called without a
// worker lock, since that lock's window may be on another worker.
Status keep_lock_order(const char *call);

Status lock(Window &window, int rank, LockType type, bool check);
Status unlock(Window &window, int rank);
Status lock_all(Window &window, bool check);
Status unlock_all(Window &window);
Status flush(Window &window, int rank, Where where);
Status flush_all(Window &window, Where where);

Status release_all_locks(Window &window);

} // namespace nbx::osc
