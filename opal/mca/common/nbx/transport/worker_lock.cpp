// SPDX-License-Identifier: BSD-3-Clause
#include "opal/mca/common/nbx/transport/worker_lock.hpp"

#include "opal/mca/common/nbx/util/spin.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace nbx {
namespace {

bool membarrier(int command) noexcept
{
    return syscall(SYS_membarrier, command, 0, 0) == 0;
}

} // namespace

// Where membarrier is forbidden, as under some seccomp profiles, the program locks with an atomic exchange.
WorkerLock::WorkerLock() noexcept : biased_{membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)} {}

void WorkerLock::wait_and_lock() noexcept
{
    spin_until([this] { return try_lock(); });
}

bool WorkerLock::try_lock_for_progress_thread() noexcept
{
    if (program_inside_.load(std::memory_order_relaxed)) {
        return false;
    }
    program_is_waiting_.store(false, std::memory_order_relaxed);
    progress_thread_inside_.store(true);
    const bool fenced = !biased() || membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    if (!fenced || program_inside_.load()) {
        unlock_for_progress_thread();
        return false;
    }
    return true;
}

} // namespace nbx
