// SPDX-License-Identifier: BSD-3-Clause
// Locks and flushes.
#pragma once

#include "ompi/mca/osc/nbx/sync/flush.hpp"

namespace nbx::osc {

// These take the ownership.
Status lock(Window &window, int rank, LockType type, bool check);
Status unlock(Window &window, int rank);
Status lock_all(Window &window, bool check);
Status unlock_all(Window &window);
Status flush(Window &window, int rank, Where where);
Status flush_all(Window &window, Where where);

// These need it.
Status wait_for_lock(Window &window, Target &target);
Status release_all_locks(Window &window);

} // namespace nbx::osc
